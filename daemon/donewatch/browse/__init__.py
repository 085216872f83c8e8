"""The screen of `donewatch browse`, on which to search, read and resume. Only this package uses Textual."""
