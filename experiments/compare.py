"""Shows which answers would change if one model replaced another, and why.

    educe compare --old=runs/march/model --new=runs/april/model --input=test.csv

With labels, it also counts the answers that are fixed and broken, and tests the difference.
"""

import dataclasses

from educe_jax.config.options import Options, option
from educe_jax.data.tables import answers, reading
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.report import wording
from educe_jax.runtime import saved, taught
from educe_jax.runtime.predictor import Predictor
from educe_jax.workflows import comparing
from experiments import program


@dataclasses.dataclass(frozen=True, kw_only=True)
class CompareOptions(Options):
    old: str = option("", "The saved or exported model that is in use.")
    new: str = option("", "The model that would replace it.")
    input: str = option("", "A table or folder of texts that neither model was trained on.")
    output: str = option("comparison.html", "A .json file, or an .html page.")
    label_column: str | None = option(None, "True labels. Default: any column called label.")


def main(options: CompareOptions, table: reading.TableOptions) -> None:
    if not (options.old and options.new and options.input):
        raise UserError("Give --old=DIR, --new=DIR and --input=FILE.")
    ending = storage.ending(options.output, ".json", ".html")
    inputs = options.input, options.old, options.new
    program.require_separate(options.output, *inputs, written=ending)
    program.log_each_message_once()  # The file is read twice.
    program.tune_for_prediction(saved.is_exported(options.old) and saved.is_exported(options.new))
    (old, rows), (new, new_rows) = (
        _read(one, options, table) for one in (options.old, options.new)
    )
    found = comparing.compare(old, new, rows, [row.text for row in new_rows])
    found.save(options.output)
    print(_summary(found, options.output))


def _read(
    folder: str, options: CompareOptions, table: reading.TableOptions
) -> tuple[Predictor, list[answers.Row]]:
    """Each model reads the file as it was taught to."""
    model, table = taught.for_file(saved.load(folder), table)
    usual = answers.usual_columns(model.task, model.labels)
    return model, list(answers.read_rows(options.input, table, None, options.label_column, usual))


def _summary(found: comparing.Comparison, output: str) -> str:
    old, new, topics = found["old"], found["new"], found["topics"]
    lines = [f"{found['changed']:,} of {found['texts']:,} answers changed."]
    if found["labelled"]:
        lines[0] += f" {found['fixed']:,} were fixed and {found['broken']:,} broken."
        if "accuracy" in old:
            scores = "Accuracy", *(wording.percent(one["accuracy"]) for one in (old, new))
        else:
            scores = "Mean squared error", *(wording.number(one["mse"]) for one in (old, new))
        verdict = "may be chance" if found["may_be_chance"] else "is more than chance"
        test = f"which {verdict} (p = {found['p_value']:.2g})"
        lines.append("{} went from {} to {}, {}.".format(*scores, test))
    if old["topics"] or new["topics"]:
        lines.append(f"Topics: {', '.join(f'{len(topics[key])} {key}' for key in topics)}.")
        approved = (f"{one['approved']} of {one['topics']}" for one in (old, new))
        lines.append("Approved topics: {} in the old model, {} in the new.".format(*approved))
    for name in ("old", "new"):
        if (seen := found[name]["trained_on"]) > 0.05 * found["texts"]:  # Fewer are stock phrases.
            lines.append(
                f"The {name} model met {seen:,} of the texts in training, which flatters it."
            )
    return "\n".join([*lines, "", f"Read: {output}"])


if __name__ == "__main__":
    program.run(main, CompareOptions, reading.TableOptions)
