"""What holds on any site: the broad subjects with their parts, and what a text about a person is like.

The words are English. A multilingual encoder relates them to questions and tags in other languages.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tagger.ml.scoring.arrays import Array, rounded, unit
from tagger.ml.scoring.hyperparameters import SETTINGS

#: A broad subject's names, and its parts.
_SUBJECTS = {
    "Sports": "football, soccer, basketball, baseball, ice hockey, tennis, golf, cricket, boxing, "
    "motor racing, the Olympics, a league match, a championship final",
    "Politics, Government": "elections, the president, parliament, political parties, a prime minister, "
    "the senate, opinion polls, legislation, a candidate's campaign",
    "World, Geopolitics, International relations, Foreign policy": "war, diplomacy, sanctions, a ceasefire, "
    "the United Nations, terrorism, missiles, refugees",
    "Business": "companies, earnings, mergers, startups, a chief executive, sales, marketing, layoffs",
    "Economy, Economics": "inflation, interest rates, unemployment, GDP, trade, the central bank, taxes",
    "Finance, Money": "the stock market, banks, bonds, investing, currencies, loans, commodity prices",
    "Crypto, Cryptocurrency": "bitcoin, ethereum, blockchain, a token airdrop, NFTs, stablecoins",
    "Technology, Tech": "artificial intelligence, smartphones, software, the internet, computer chips, "
    "robots, social networks, cybersecurity",
    "Programming, Software development": "source code, databases, compilers, web frameworks, algorithms",
    "Science": "physics, biology, chemistry, astronomy, space flight, geology, scientific research",
    "Health, Medicine": "diseases, vaccines, hospitals, a pandemic, drugs, nutrition, mental illness, "
    "fitness",
    "Entertainment, Culture, Pop culture, Arts": "films, pop music, television, "
    "celebrities, the box office, film awards, books, video games, theatre",
    "Environment, Climate": "global warming, pollution, wildlife, hurricanes, renewable energy, heat waves",
    "Law, Crime, Justice": "courts, police, a trial, lawsuits, prison, fraud",
    "Education": "schools, universities, teachers, exams",
    "Travel, Tourism": "flights, hotels, holidays, visas, sightseeing",
    "Food, Cooking": "recipes, baking, restaurants, vegetables, drinks",
    "Religion": "the church, Islam, prayer, the pope",
    "Society, Lifestyle": "family, relationships, fashion, housing, human rights, pets",
}
_NAMES = [names.split(", ") for names in _SUBJECTS]
_PARTS = [[f"A question about {part}" for part in parts.split(", ")] for parts in _SUBJECTS.values()]
_PEOPLE = (
    "John Miller, Maria Garcia, David Chen, Sarah Johnson, Ahmed Hassan, Anna Petrova, Thompson, Rodriguez, "
    "an actor, a singer, a celebrity, an athlete"
).split(", ")
_NOT_PEOPLE = (
    "Madrid, Canada, Chicago, Ohio, Nairobi, Vietnam, Leeds, Peru, a city, a country, weather, banking, "
    "software, a company, an election, a sports team, a tournament"
).split(", ")
PHRASES = tuple(phrase for each in (*_NAMES, *_PARTS, _PEOPLE, _NOT_PEOPLE) for phrase in each)


@dataclass(frozen=True)
class GeneralKnowledge:
    """In one encoder's vectors, as directions from `origin`."""

    origin: Array
    #: The subjects' names and their parts, each with the row at which every subject begins.
    names: Array
    name_starts: Array
    parts: Array
    part_starts: Array
    #: Weights and a constant, which give people 0.5 and other things -0.5.
    person: Array

    @classmethod
    def of(cls, vectors: Mapping[str, Array], origin: Array) -> "GeneralKnowledge":
        def directions(groups: list[list[str]]) -> tuple[Array, Array]:
            rows = np.array([vectors[phrase] for group in groups for phrase in group]) - origin
            return rounded(unit(rows)), np.cumsum([0, *map(len, groups[:-1])])

        people, others = (
            np.mean([vectors[text] for text in each], axis=0) for each in (_PEOPLE, _NOT_PEOPLE)
        )
        weights = (people - others) / ((people - others) @ (people - others) + 1e-6)
        person = np.append(weights, -weights @ (people + others) / 2).astype(np.float32)
        return cls(origin, *directions(_NAMES), *directions(_PARTS), person)

    def subjects_named(self, names: Array) -> Array:
        """By tag and subject, from 0 to 1: how surely the tag's name is the subject's."""
        cosines = np.maximum.reduceat(unit(names - self.origin) @ self.names.T, self.name_starts, axis=1)
        return np.asarray(np.interp(cosines, SETTINGS.names_a_subject, (0, 1)), np.float32)

    def subjects_of(self, questions: Array) -> Array:
        """By question and subject: shares that add up to less than 1, and to little where none fits."""
        cosines = unit(questions - self.origin) @ self.parts.T
        odds = np.exp(SETTINGS.subject_sharpness * (cosines - SETTINGS.no_subject))
        sums = np.add.reduceat(odds, self.part_starts, axis=1)
        shares: Array = sums / (sums.sum(axis=1, keepdims=True) + len(self.parts))
        return shares

    def about_a_person(self, questions: Array) -> Array:
        """From 0 to 1."""
        share: Array = np.interp(
            questions @ self.person[:-1] + self.person[-1], SETTINGS.about_a_person, (0, 1)
        )
        return share
