"""What a turn shows of its reasoning."""

from typing import Literal

from pydantic import BaseModel, Field

from dialogue_server.affect.estimates import UnitInterval

Role = Literal["cause", "between", "emotion"]


class Cause(BaseModel):
    text: str
    turn: int = Field(description="In which it was said; 0 is the session's situation.")
    score: UnitInterval
    path: list[str] = Field(
        default=[], description="Concepts from the cause to the feeling, if the graph joins them."
    )


class Link(BaseModel):
    source: str
    relation: str
    target: str


class CausalityGraph(BaseModel):
    clause: str = Field(description="The clause of the latest turn that this graph explains.")
    causes: list[str]
    concepts: dict[str, Role]
    links: list[Link]


class Step(BaseModel):
    token: str = Field(description="What the step added to the reply, with any space before it.")
    gate: UnitInterval = Field(description="The concepts' share of the step's probability.")
    weights: dict[str, UnitInterval] = Field(
        description="Of the concepts; those left out are near 0."
    )


class Explanation(BaseModel):
    graphs: list[CausalityGraph] = []
    steps: list[Step] = Field(default=[], description="None for a reply in fixed words.")
