"""Greetings, sign-offs, footers and non-answers. An excerpt that says nothing else is no reason.

They are matched by their words, since vectors put "Nothing special" nearer to "Nothing to add"
than one sign-off is to another. NAME stands for any name or none, and ... for whatever follows.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import regex

from educe_jax.config.definitions import Correction
from educe_jax.data.examples import Examples

_NAME, _REST = "NAME", "..."
_LONGEST = 400  # Characters. A longer excerpt says something, and would be slow to match.
_FEWEST_TEXTS = 3

# By language, the kinds of formula. A kind is kept or dropped as a whole.
_KINDS = {
    "en": (
        "Hello NAME; Hi NAME; Hey NAME; Dear NAME; Hello there; Hi there; Hi all; Hi team"
        "; Hello team; Dear team; Dear sir or madam; Dear customer service; Dear support"
        "; Good morning NAME; Good afternoon NAME; Good evening NAME; To whom it may concern"
        "; I hope you are well; Hope you are well; I hope this finds you well",
        "Thanks NAME; Thank you NAME; Many thanks NAME; Thanks a lot NAME; Thanks again NAME"
        "; Thank you very much NAME; Thank you so much NAME; Thanks so much NAME; With thanks NAME"
        "; Thanks very much NAME; Thanks in advance NAME; Thank you in advance NAME; Cheers NAME"
        "; Thanks for your time; Thank you for your time; Thanks for reading"
        "; Thanks for your help; Thank you for your help; Thank you for your attention"
        "; Much appreciated; Please help; Please advise",
        "Regards NAME; Best regards ...; Kind regards ...; Warm regards ...; Best wishes ..."
        "; Warmest regards ...; Warm wishes NAME; All the best NAME; Yours NAME; Sincerely NAME"
        "; Yours sincerely ...; Yours faithfully ...; Yours truly NAME; Respectfully NAME"
        "; Take care NAME; Goodbye; Bye; Have a nice day; Have a good day; Have a great day"
        "; Have a lovely day; Have a great weekend; I look forward to hearing from you",
        "Sent from my ...; Get Outlook for ...; This email is confidential ..."
        "; This message is confidential ...; This email and any ...; This e-mail and any ..."
        "; This message and any ...; If you are not the intended recipient ..."
        "; If you have received this email in error ...; If you received this in error ..."
        "; Please consider the environment ...; To unsubscribe ...; Registered in England ...",
        "N/A; NA; Not applicable; None; Nil; Nothing; Nothing else; Nothing to add; Nothing more"
        "; Nothing really; Nothing to say; Nothing comes to mind; No; Nope; No comment; No comments"
        "; No further comments; No other comments; No idea; No opinion; No answer; Not sure"
        "; Unsure; I don't know; Don't know; idk; Can't think of anything; See above",
    ),
    "de": (
        "Hallo NAME; Guten Tag NAME; Sehr geehrte Damen und Herren",
        "Danke NAME; Vielen Dank NAME; Vielen Dank im Voraus NAME",
        "Mit freundlichen Grüßen ...; Viele Grüße NAME; Beste Grüße NAME",
        "Keine Angabe; Kein Kommentar; Nichts; Nein; Weiß nicht",
    ),
    "es": (
        "Hola NAME; Buenos días NAME; Buenas tardes NAME",
        "Gracias NAME; Muchas gracias NAME; Gracias de antemano NAME",
        "Saludos NAME; Un saludo NAME; Atentamente NAME",
        "Sin comentarios; Nada; Ninguno; No sé",
    ),
    "fr": (
        "Bonjour NAME; Bonsoir NAME; Madame, Monsieur",
        "Merci NAME; Merci beaucoup NAME; Merci d'avance NAME",
        "Cordialement NAME; Bien à vous NAME; Bonne journée",
        "Rien; Rien à signaler; Sans commentaire; Je ne sais pas",
    ),
}


def usual(languages: Sequence[str], train: Examples) -> tuple[str, ...]:
    """All of these languages' formulas, but for a kind that is itself what a label means."""
    kinds = (tuple(kind.split("; ")) for code in languages for kind in _KINDS.get(code, ()))
    return tuple(formula for kind in kinds if not _means_a_label(kind, train) for formula in kind)


def without(formulas: tuple[str, ...], corrections: Sequence[Correction]) -> tuple[str, ...]:
    """One that the owner has corrected is a reason after all."""
    texts = [correction.text for correction in corrections if matcher(formulas)(correction.text)]
    return tuple(
        formula for formula in formulas if not any(matcher((formula,))(text) for text in texts)
    )


@functools.lru_cache(32)
def matcher(formulas: tuple[str, ...]) -> Callable[[str], bool]:
    """Tells a text that consists of formulas alone, in any case and with any punctuation."""
    either = "|".join(filter(None, map(_spelt, formulas))) or "(?!)"
    pattern = regex.compile(rf"[\p{{P}}\s]*+(?:(?:{either})[\p{{P}}\s]*+){{1,4}}")
    return lambda text: len(text) <= _LONGEST and bool(pattern.fullmatch(text))


def _spelt(formula: str) -> str:
    words = regex.findall(r"\w+", formula.removesuffix(_NAME))
    pattern = r"(?i:" + r"\W{0,3}".join(words) + r")\b" if words else ""
    if words and formula.endswith(_NAME):
        return pattern + r"(?:[\p{P}\s]++(?:\p{Lu}\p{Ll}*+){1,2}\b){0,4}"
    return pattern + ".*" * bool(words and formula.endswith(_REST))


def _means_a_label(kind: tuple[str, ...], train: Examples) -> bool:
    """As thanks mean gratitude: whole texts consist of them, and most of those share a label."""
    rows = np.flatnonzero(list(map(matcher(kind), train.inputs)))
    if len(rows) < _FEWEST_TEXTS or train.targets.dtype.kind == "f":
        return False
    return bool((train.targets[rows].mean(0) > (1 + train.targets.mean(0)) / 2).any())
