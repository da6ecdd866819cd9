import os

# The arrays here are small, and the tests already run on every core.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption(
        "--studio",
        metavar="URL,EMAIL,PASSWORD,TOKEN",
        help="Use this throwaway Label Studio for tests/live instead of starting one.",
    )
