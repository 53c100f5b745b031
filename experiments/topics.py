"""Counts what texts are about, by a column or by period, and says what changed. It needs no labels.

educe topics --model_dir=runs/reviews/model --input=new.csv --by=branch --output=topics.csv
educe topics --concept_file=concepts.yaml --input=new.csv --by=date --period=month
"""

import dataclasses
import functools

from educe_jax.config.options import Options, option
from educe_jax.data.tables import answers, dates, reading
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.report import wording
from educe_jax.report.escaping import printable
from educe_jax.report.trends import Change, Trends
from educe_jax.runtime import saved, taught
from educe_jax.workflows import trends
from experiments import program

_PRINTED = 10


@dataclasses.dataclass(frozen=True, kw_only=True)
class TopicsOptions(Options):
    model_dir: str | None = option(None, "A saved or exported model.")
    concept_file: str | None = option(None, "Topics to count before there is any model.")
    input: str = option("", "A table, or a folder of texts with a subfolder for each group.")
    by: str | None = option(None, "The column of groups or dates. Unset: all texts together.")
    period: str | None = option(None, "Read that column as dates.", choices=dates.PERIODS)
    date_order: str | None = option(
        None, "Of dates such as 03/04/2024. Default: as the others show.", choices=dates.ORDERS
    )
    output: str = option("topics.html", "A .csv table, or an .html page.")
    label_column: str | None = option(
        None, "True labels, for accuracy by group. Default: any column called label."
    )
    vectors: str | None = option(None, "The encoder for a concept file. Unset: as in training.")


def main(options: TopicsOptions, table: reading.TableOptions) -> None:
    if not options.input or bool(options.model_dir) == bool(options.concept_file):
        raise UserError("Give --input=FILE, and either --model_dir=DIR or --concept_file=FILE.")
    if options.period and not options.by:
        raise UserError("--period needs the column of dates, as --by=COLUMN.")
    ending = storage.ending(options.output, ".csv", ".html")
    inputs = options.input, options.model_dir, options.concept_file
    program.require_separate(options.output, *inputs, written=ending)
    program.log_each_message_once()  # The file is read more than once.
    found = _of_model(options, table) if options.model_dir else _of_concept_file(options, table)
    found.save(options.output, options.by or "group")
    print(printable(_summary(found, options.output)))


def _of_model(options: TopicsOptions, table: reading.TableOptions) -> Trends:
    program.tune_for_prediction(saved.is_exported(str(options.model_dir)))
    model, table = taught.for_file(saved.load(str(options.model_dir)), table)
    usual = answers.usual_columns(model.task, model.labels)
    columns = options.by, options.label_column, usual
    rows = functools.partial(answers.read_rows, options.input, table, *columns)
    return trends.of_model(model, rows, options.period, options.date_order)


def _of_concept_file(options: TopicsOptions, table: reading.TableOptions) -> Trends:
    program.tune_process()
    file = trends.read_concepts(str(options.concept_file))
    replies = table.quoted_replies or file.quoted_replies
    table = dataclasses.replace(table, taught_column=file.text_column, quoted_replies=replies)
    rows = functools.partial(answers.read_rows, options.input, table, options.by, None, [])
    return trends.of_concept_file(file, rows, options.period, options.date_order, options.vectors)


def _summary(found: Trends, output: str) -> str:
    texts = sum(group.size for group in found.groups)
    count = sum(group.name != dates.NO_DATE for group in found.groups)
    groups = _counted(count, found.period or "group")
    lines = [f"{_counted(texts, 'text')} in {groups}. {found.approval}".strip(), ""]
    changes = found.headlines()
    lines += map(_line, changes[:_PRINTED])
    if changes[_PRINTED:]:
        lines.append(f"  and {len(changes) - _PRINTED:,} more")
    if count == 1:
        lines.append("There is nothing to compare it with.")
    elif not changes:
        lines.append("No difference is larger than chance could make it.")
    return "\n".join([*lines, "", f"Read: {output}"])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _line(change: Change) -> str:
    name = f"“{change.words}” in Other" if change.words else change.topic
    name += f" ({change.leaning})" if change.leaning else ""
    share, elsewhere = wording.percent(change.share), wording.percent(change.share_elsewhere)
    if change.direction in ("rose", "fell"):
        return f"  {name} {change.direction} from {elsewhere} to {share} since {change.groups[0]}."
    groups = " to ".join(dict.fromkeys([change.groups[0], change.groups[-1]]))
    return f"  {name} is {change.direction} in {groups}: {share}, and {elsewhere} in the rest."


if __name__ == "__main__":
    program.run(main, TopicsOptions, reading.TableOptions)
