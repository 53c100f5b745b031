import configparser

from tests.planted import ROOT


def test_an_install_ships_every_data_file():
    """setuptools takes only the listed kinds of file, and only from folders that are packages."""
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    patterns = [pattern.strip() for pattern in config["options.package_data"]["*"].split(",")]
    for package in ("educe_jax", "experiments"):
        for path in (ROOT / package).rglob("[!.]*.*"):
            if path.suffix != ".pyc":
                assert (path.parent / "__init__.py").exists(), path
                assert any(map(path.match, [*patterns, "*.py"])), path
