import pytest
import torch

from krig_env.cli import guarded


@pytest.fixture(autouse=True)
def pytorch_as_it_was():
    """Some tests change settings of the whole process."""
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)
    torch.set_flush_denormal(False)
    torch.distributions.Distribution.set_default_validate_args(True)


@pytest.fixture
def run_script(capsys, monkeypatch, tmp_path):
    """Runs a script in this process and in `tmp_path`. Returns its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(script, *words):
        monkeypatch.setattr("sys.argv", [f"{script.__name__}.py", *map(str, words)])
        try:
            code = guarded(script.__name__, script.main)
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return code, out, err

    return run
