"""The `educe` command. It imports only the program that it runs, so the list appears at once."""

import difflib
import runpy
import sys

import educe_jax

# Each name is a module of this package.
PROGRAMS_BY_TASK = {
    "Train a model": {
        "train": "Learn from labelled texts, and write a model and a report.",
        "discover": "Find the topics of texts that have no labels.",
        "suggest": "Choose the rows that are most worth labelling.",
    },
    "Check it and correct it": {
        "review": "Rename, correct and approve its topics in a browser.",
        "correct": "Apply an edited concept file to a run.",
        "evaluate": "Score it on labelled texts.",
        "compare": "See which answers would change if it replaced another.",
        "audit": "See whether swapping names or other terms changes its answers.",
    },
    "Put it to work": {
        "predict": "Label and explain one text, or each row of a file.",
        "topics": "Count what people say by a column or by period, and what changed.",
        "calibrate": "Choose how many doubtful texts go to a person.",
        "export": "Write a fast copy that runs without JAX.",
        "serve": "Answer over HTTP.",
    },
    "Reproduce the papers": {
        "sweep": "Train a grid of settings, and write the tables and figures.",
        "retrieve": "Train rationales for finding similar questions.",
        "as_questions": "Write your texts in the format that retrieve reads.",
        "variance": "Compare the variance of the gradient estimators.",
        "benchmark": "Measure speed and memory.",
    },
}
PROGRAMS = [name for programs in PROGRAMS_BY_TASK.values() for name in programs]


def main() -> None:
    match sys.argv[1:]:
        case [] | ["help"] | ["--help" | "-h", *_]:
            print(overview())
        case ["--version"]:
            print(f"educe {educe_jax.__version__}")
        case ["help", name, *arguments]:
            _run(name, [*arguments, "--help"])
        case [name, *arguments]:
            _run(name, arguments)


def overview() -> str:
    lines = ["Usage: educe PROGRAM --flag=value ..."]
    for task, programs in PROGRAMS_BY_TASK.items():
        lines += ["", f"{task}:"]
        lines += [f"  {name:14}{summary}" for name, summary in programs.items()]
    lines += ["", "educe PROGRAM --help shows its flags and an example."]
    return "\n".join(lines)


def _run(name: str, arguments: list[str]) -> None:
    """Does what `python -m experiments.NAME` does."""
    if name not in PROGRAMS:
        similar = difflib.get_close_matches(name, PROGRAMS, n=1)
        hint = f"Did you mean educe {similar[0]}?" if similar else "educe alone lists them."
        sys.exit(f"Error: There is no program {name!r}. {hint}")
    sys.argv[1:] = arguments
    try:
        runpy.run_module(f"experiments.{name}", run_name="__main__", alter_sys=True)
    except ModuleNotFoundError as error:  # A slim install runs only an exported model.
        sys.exit(f"Error: educe {name} needs the package {error.name}, which is not installed.")
    except KeyboardInterrupt:
        sys.exit(130)
