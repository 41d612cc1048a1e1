"""Decisions for the whole class: what a mistake costs, and what a part or question is worth."""

from dataclasses import dataclass, field, replace

from grader.model.manifest import Manifest
from grader.model.result import FaultResult, PartResult, Result


@dataclass(frozen=True)
class Terms:
    prices: dict[str, float] = field(default_factory=dict)  # by price id, before any reweighting
    weights: dict[str, float] = field(default_factory=dict)  # by part or question; 0 drops it

    def factor(self, item: str, points: float) -> float:
        return self.weights.get(item, points) / points

    def manifest(self, manifest: Manifest) -> Manifest:
        if not self.weights:
            return manifest
        parts = {name: self.weights.get(name, points) for name, points in manifest.parts.items()}
        questions = [
            q._replace(points=self.weights.get(q.id, q.points)) for q in manifest.questions
        ]
        return replace(manifest, parts=parts, questions=tuple(questions))

    def result(self, result: Result, manifest: Manifest) -> Result:
        """The result as the student is to see it."""
        return self._weighted(self.priced(result), manifest)

    def priced(self, result: Result) -> Result:
        """A part never loses more than it has, and its faults' costs still add up to its loss."""
        moved = {fault["part"] for fault in result["faults"] if self._reprices(fault, result)}
        if not moved:
            return result
        parts, faults = dict(result["parts"]), []
        left = {name: parts[name]["max_score"] for name in moved}
        for fault in result["faults"]:
            if fault["part"] in moved:
                repriced = self._reprices(fault, result)
                cost = self.prices[price_id(fault)] if repriced else fault["cost"]
                fault = {**fault, "cost": min(cost, left[fault["part"]])}
                left[fault["part"]] = round(left[fault["part"]] - fault["cost"], 2)
            faults.append(fault)
        for name in moved:
            parts[name] = {**parts[name], "score": left[name]}
        return {**result, "parts": parts, "faults": faults, "score": _score(parts)}

    def _reprices(self, fault: FaultResult, result: Result) -> bool:
        return price_id(fault) in self.prices and not covers_several(fault, result)

    def _weighted(self, result: Result, manifest: Manifest) -> Result:
        if not self.weights.keys() & manifest.parts:
            return result
        factors = {name: self.factor(name, points) for name, points in manifest.parts.items()}
        parts = {
            name: _scaled(part, factors.get(name, 1)) for name, part in result["parts"].items()
        }
        faults: list[FaultResult] = [
            {**fault, "cost": round(fault["cost"] * factors.get(fault["part"], 1), 2)}
            for fault in result["faults"]
        ]
        score = None if result["score"] is None else _score(parts)
        most = self.manifest(manifest).max_score
        return {**result, "parts": parts, "faults": faults, "score": score, "max_score": most}


def price_id(fault: FaultResult) -> str:
    """What the class's price for this fault is kept under; empty if it can have none."""
    return fault["mistake"] or ""


def covers_several(fault: FaultResult, result: Result) -> bool:
    """Whether its cost is that of several mistakes together, as in a result of release 0.1.0."""
    faults = sum(other["part"] == fault["part"] for other in result["faults"])
    return not fault["lines"] and len(result["parts"][fault["part"]]["mistakes"]) > faults


def _scaled(part: PartResult, factor: float) -> PartResult:
    scaled = part.copy()
    scaled["checks"] = [check.copy() for check in part["checks"]]
    for scored in (scaled, *scaled["checks"]):
        scored["score"] = round(scored["score"] * factor, 2)
        scored["max_score"] = round(scored["max_score"] * factor, 2)
    return scaled


def _score(parts: dict[str, PartResult]) -> float:
    return round(sum(part["score"] for part in parts.values()), 2)
