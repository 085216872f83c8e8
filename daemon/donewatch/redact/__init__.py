"""Finds the secrets in a text. Each finder has a function `find`, which gives their spans in any order.

`vendors` and `shapes` know a secret by its looks. `pairs`, `tables`, `headers`, `commands` and `manifests`
know it by its place. They ask `names` whether a name is a secret's, and `values` whether its value is real.

To keep the time linear, a repeat is bounded, or cannot fail, or cannot pass the start of the next match.
To keep it short, a pattern is neither compiled nor run until the text holds its keyword.
A group is repeated as `(?>(?:...)+)` and never as `(?:...)++`, which Python before 3.11.5 gets wrong.
"""
