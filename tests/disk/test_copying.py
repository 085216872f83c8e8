from concurrent.futures import ThreadPoolExecutor

from donewatch.disk import copying


def test_several_threads_can_write_one_file_whole(tmp_path):
    texts = [bytes([number]) * 1000 for number in range(100)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda text: copying.write_whole(tmp_path / "file", text), texts))
    (file,) = tmp_path.iterdir()
    assert (file.read_bytes() in texts, file.stat().st_mode & 0o777) == (True, 0o600)
