"""Finds the topics of texts that have no labels, and writes them as a concept file.

    educe discover --input=reviews.csv --output=concepts.yaml

Edit it, and give it to educe train as --concept_file once you have labels.
"""

import dataclasses
import itertools

from educe_jax.config.definitions import distinct
from educe_jax.config.options import Options, option
from educe_jax.config.settings import MAX_CONCEPTS, Settings
from educe_jax.data.tables import reading
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.prototypes.editing import concept_file
from educe_jax.prototypes.topics import unlabelled
from educe_jax.report.escaping import printable
from experiments import program


@dataclasses.dataclass(frozen=True, kw_only=True)
class DiscoverOptions(Options):
    input: str = option("", "A table, or a folder of texts.")
    output: str = option("concepts.yaml", "The concept file to write.")
    overwrite: bool = option(False, "Replace that file, if it exists.")
    topics: int | None = option(
        None, "The most topics. Unset: chosen from the data.", low=1, high=MAX_CONCEPTS // 2
    )
    vectors: str | None = option(None, "The sentence encoder. Unset: as in training.")
    ignore_words: str = option("", "Words that are never seen, separated by commas.")
    seed: int = option(0, "Seed of the clustering.", low=0, high=2**31 - 1)


def main(options: DiscoverOptions, table: reading.TableOptions) -> None:
    if not options.input:
        raise UserError("Give --input=FILE.")
    program.require_separate(options.output, options.input, written=".yaml")
    if storage.absolute(options.output).is_file() and not options.overwrite:
        raise UserError(f"{options.output} exists. Choose another --output, or add --overwrite.")
    program.tune_process()
    texts = [text for text, _ in reading.read_texts(options.input, table) if text.strip()]
    if not texts:
        raise UserError(f"{options.input} holds no texts.")
    settings = Settings(
        model="prototypes",
        vectors=options.vectors,
        seed=options.seed,
        ignore_words=options.ignore_words,
        quoted_replies=table.quoted_replies,
    )
    file, counts = unlabelled.discover(texts, settings, options.topics)
    file = file._replace(ignore_words=distinct(options.ignore_words.split(",")))
    comments = {name: f"in {count:,} of {len(texts):,} texts" for name, count in counts.items()}
    with storage.atomic_file(options.output) as output:
        output.write(concept_file.write(file, comments))
    for topic in itertools.islice(file.topics, 40):
        example = "".join(f": “{text[:70]}”" for text in topic.examples[:1])
        print(printable(f"{counts[topic.name]:>7,}  {topic.name}{example}"))
    print(f"\n{len(file.topics) - 1} topics and Other are in {options.output}.")


if __name__ == "__main__":
    program.run(main, DiscoverOptions, reading.TableOptions)
