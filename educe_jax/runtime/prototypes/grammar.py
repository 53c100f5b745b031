"""The few small words by which clauses are cut and noun phrases found, for each language."""

import functools
from typing import NamedTuple

import regex


class Grammar(NamedTuple):
    """Each field holds the alternatives of a regular expression. An empty one matches nothing.

    Attributes:
        contrasts: Begin a new statement wherever they stand, as "but" does.
        after_comma: Begin one only after a comma, since they have other uses too.
        concessions: Open a sentence whose main statement follows a comma, as "although" does.
        links: Begin a statement only between two that have a verb each, as "and" does.
        articles: Stand before a noun.
        pronouns: Are the subject of a statement.
        verbs: The commonest finite verbs.
        reporting: Lead into another statement, as "I think" does.
    """

    contrasts: str
    after_comma: str = ""
    concessions: str = ""
    links: str = ""
    articles: str = ""
    pronouns: str = ""
    verbs: str = ""
    reporting: str = ""


GRAMMARS = {
    "en": Grammar(
        r"(?<!(?:anything|nothing|everything|all|none|help|choice|option|last) )but(?! also| for)"
        "|although|even though|whereas",
        "however|though|yet|while|except that|so|plus|(?=not (?:my|the|an?|our|your) )",
        "although|even though|though|while|whilst|whereas|despite|even if",
        "and",
        "the|an?|my|our|your|their|his|her|its",
        "i|we|you|they|he|she|it|there|this|that|everything|everyone",
        r"am|is|are|was|were|has|have|had|do|does|did|will|would|can|could|\w+n['’]t|cannot"
        r"|\w+['’](?:m|re|ve|ll|d)|(?:it|that|there)['’]s|came|got|took|went|felt|made|gave|said"
        "|seem(?:s|ed)|tasted|looked|arrived|loved?|liked|enjoyed|needs",
        "that|think|thought|felt|say|said|or",
    ),
    "de": Grammar(
        "",
        "aber|doch|jedoch|allerdings|sondern|obwohl|während|dafür|trotzdem",
        "obwohl|auch wenn|während",
        "und",
        "der|die|das|den|dem|des|(?:ein|mein|unser|ihr)(?:e[nmrs]?)?",
        "ich|wir|er|sie|es|man",
        "bin|ist|sind|war|waren|habe|hat|haben|hatte|wird|wurde|wurden|kann|kam",
    ),
    "es": Grammar(
        "pero|aunque|sin embargo|mientras que",
        "sino|en cambio",
        "aunque|a pesar de",
        "y",
        "el|la|los|las|una?|mis?|sus?|nuestr[oa]s?|del|al",
        "yo|nosotros|ellos|todo",
        "es|son|era|eran|fue|fueron|está|están|estaba|estaban|estuvo|he|ha|han|hay|tiene|llegó",
    ),
    "fr": Grammar(
        "mais|bien que|alors que|tandis que|par contre|en revanche",
        "cependant|pourtant|toutefois",
        "bien que|même si|malgré",
        "et",
        "le|la|les|une?|mon|ma|mes|notre|votre|du|des",
        "je|nous|ils?|elles?|on|tout",
        r"(?:\w['’])?(?:est|était|étaient|ai|a|avait)|suis|sont|ont|avons",
    ),
    "it": Grammar(
        "ma|anche se|sebbene",
        "però|tuttavia|mentre",
        "anche se|sebbene|nonostante",
        "e",
        "il|lo|la|i|gli|le|un[oa]?|mi[oa]|del|della",
        "io|noi|tutto",
        "è|sono|era|erano|ho|ha|hanno|abbiamo",
    ),
    "pt": Grammar(
        "mas|porém|embora|no entanto",
        "contudo|enquanto",
        "embora|apesar de",
        "e",
        "os?|as?|uma?|meu|minha|d[oa]s?",
        "eu|nós|eles|tudo",
        "é|são|era|eram|foi|foram|está|estão|estava|estavam|tem|chegou",
    ),
    "nl": Grammar(
        "hoewel|terwijl",
        "maar|echter",
        "hoewel|ondanks",
        "en",
        "de|het|een|mijn|onze?",
        "ik|wij|we|ze|er",
        "ben|is|zijn|was|waren|heb|heeft|hebben|had|werd",
    ),
    "ru": Grammar("", "но|а|однако|зато|хотя", "хотя|несмотря на"),
    "pl": Grammar("", "ale|lecz|jednak|natomiast|chociaż|choć", "chociaż|choć|mimo"),
    "tr": Grammar("ama|fakat", "ancak"),
}

# Beside those above, the words that can be no part of a topic's name.
SMALL_WORDS = {
    "en": r"about|after|again|against|all|also|always|another|any\w*|as|at|be|because|been|before"
    "|being|between|both|by|each|either|else|even|ever|every|few|for|from|get|getting|having|here"
    "|him|how|if|in|into|just|last|least|less|like|lot|many|may|me|might|more|most|much|must|never"
    r"|next|no|none|nor|not|nothing|now|of|on|once|one|only|other|over|per|please|quite|rather"
    r"|really|same|says?|shall|should|since|some\w*|still|such|than|them|then|these|things?|those"
    r"|through|to|too|two|under|until|upon|us|very|via|way|what|when|where|whether|which|who|whose"
    r"|why|with|without|but|\w+['’]s|\w|inc|corp|co|ltd|quot|lt|gt|[nl]'t|ca|wo|ve|ll|re",
    "de": "als|am|an|auch|auf|aus|bei|bis|dass|für|im|in|mich|mir|mit|nach|nicht|noch|nur|oder"
    "|sehr|sich|so|über|um|uns|von|vor|was|wie|zu|zum|zur",
    "es": "a|como|con|de|en|lo|más|me|muy|no|nos|o|para|por|que|se|sin|ya",
    "fr": "à|au|aux|avec|ce|cette|dans|de|en|me|ne|ou|par|pas|plus|pour|que|qui|se|sur|très",
    "it": "a|al|che|con|da|di|in|mi|molto|nel|non|o|per|più|si|su",
    "pt": "com|de|em|mais|me|muito|n[oa]s?|não|ou|para|por|que|se",
    "nl": "aan|bij|dat|die|erg|heel|in|met|naar|niet|nog|of|om|ook|op|te|van|voor",
}

# A noun stands before these. Where adjectives follow their noun, it is found by its article.
COPULAS = {
    "en": r"(?:is|are|was|were|has)(?:n['’]t)?",
    "de": "ist|sind|war|waren",
    "nl": "is|zijn|was|waren",
}

# Two remarks may share a sentence with nothing to part them but their tone.
PRAISE = (
    "amazing|attentive|awesome|beautiful|brilliant|charming|cheap|cheerful|clean|comfortable|comfy"
    "|co[sz]y|crisp|decent|delicious|delightful|easy|efficient|elegant|excellent|exceptional"
    "|fabulous|fantastic|fast|fine|fresh|friendly|generous|good|gorgeous|great|helpful|impressive"
    "|incredible|lovely|marvell?ous|nice|outstanding|perfect|pleasant|polite|prompt|quick|reliable"
    "|smooth|spacious|splendid|spotless|stunning|sturdy|superb|tasty|tender|terrific|wonderful|yummy"
)
BLAME = (
    "abysmal|appalling|atrocious|awful|bad|bland|boring|broken|buggy|burnt|cold|cramped|deafening"
    "|dingy|dirty|disappointing|disgusting|dismal|dreadful|dull|expensive|faulty|filthy|flimsy"
    "|greasy|grumpy|hopeless|horrendous|horrible|horrid|inedible|loud|lousy|mediocre|miserable"
    "|nasty|noisy|outrageous|overcooked|overpriced|poor|pricey|ridiculous|rude|shabby|shocking|slow"
    "|smelly|soggy|stale|surly|tasteless|terrible|ugly|uncomfortable|unfriendly|unhelpful"
    "|unpleasant|useless"
)

# With those, the English words that an article most often stands before though they are no nouns.
ADJECTIVES = (
    "big|different|early|entire|extra|full|high|large|late|long|low|old|overall|own|personal|previous|real"
    "|recent|right|short|small|total|wrong"
)

PREPOSITIONS = ("about", "for", "from", "in", "of", "on", "with")

# These stand where nouns do, but name no thing.
EMPTY_WORDS = {
    "en": r"(?:time|day|week|month|year|hour|minute|moment|way|part|kind|sort|type|fact|reason"
    r"|problem|issue|question|matter|case|point|result|number|end|side|other|one|lot|couple)s?"
    r"|little|bit|rest|ago|today|tonight|yesterday|tomorrow|earlier|later|past|\w+sel(?:f|ves)"
    r"|first|second|third|best|worst|latest|whole|new|back|left|due|out|people|largest|biggest|financial|local|remaining|across|around|inside|outside|upside|downside|half|former|following"
}

# Small words that carry a leaning all the same.
_TELLING = (
    r"no|not|never|none|nothing|without|too|cannot|\w+n['’]t|loved?|liked|enjoyed"
    "|nicht|sin|pas|non|não|niet"
)


@functools.cache
def small_words(language: str) -> regex.Pattern:
    """Matches every word of this file."""
    listed = [SMALL_WORDS.get(language, ""), *GRAMMARS.get(language, Grammar(""))]
    return regex.compile("|".join(listed), regex.I)


@functools.lru_cache(20_000)
def is_filler(word: str, language: str) -> bool:
    return bool(small_words(language).fullmatch(word)) and not regex.fullmatch(_TELLING, word)
