"""A change of a run's promise or budget: what it is, what it costs, and what it withdraws."""

from dataclasses import dataclass
from typing import Any

from hlq_ls_plugin.campaign.method import recall_for
from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import Promise
from hlq_ls_plugin.reporting import prices
from hlq_ls_plugin.reporting.breakdown import estimated_size
from hlq_ls_plugin.reporting.findings import Price
from hlq_ls_plugin.reporting.results import Results
from hlq_ls_plugin.reporting.status import Status
from hlq_ls_plugin.web.fields import Fields, promise_in, share_in

RECALL_FIELD = "recall:"  # followed by the class


@dataclass(frozen=True)
class Change:
    before: Options
    after: Options
    status: Status
    results: Results | None

    @classmethod
    def asked_in(
        cls, fields: Fields, before: Options, status: Status, results: Results | None
    ) -> "Change":
        """A setting that `fields` do not mention stays as it is."""
        chosen = promise_in(fields)
        if (targets := _recall_in(fields, before.recall_targets)) != before.recall_targets:
            chosen["recall"] = ",".join(f"{name}={share}" for name, share in targets.items())
        after = Options(**before.model_dump() | chosen)
        if "recall" in chosen:
            if results is None:
                raise InputError("A recall can be asked for once the run has read the tasks.")
            recall_for(results.form.questions, after)
        return cls(before, after, status, results)

    @property
    def values(self) -> dict[str, Any]:
        return {name: new for name, new in self.after if new != getattr(self.before, name)}

    @property
    def new_recalls(self) -> dict[str, float]:
        """Those that are new, or higher than before."""
        had = self.before.recall_targets
        return {name: s for name, s in self.after.recall_targets.items() if s > had.get(name, 0)}

    @property
    def is_covered(self) -> bool:
        """Whether a certificate stands that is good for the new promise too."""
        if not (certificate := self.status.certificate):
            return False
        allowance = Promise(self.after.epsilon, self.after.delta).allowance(certificate["n"])
        is_stricter = bool(certificate.get("second_opinions")) and not self.after.second_opinions
        return certificate["max_errors"] <= allowance and not (is_stricter or self.new_recalls)

    @property
    def is_proved(self) -> bool:
        """Whether the audit needs no more draws for the new promise."""
        status, before, after = self.status, self.before, self.after
        if self.is_covered and not status.labels_to_go:
            return True
        is_same_audit = before.second_opinions == after.second_opinions and not after.recall
        return is_same_audit and status.provable is not None and status.provable <= after.epsilon

    @property
    def withdrawn(self) -> int:
        return 0 if self.is_covered else self.status.machine_labels

    @property
    def price_before(self) -> Price | None:
        return self._price(self.before)

    @property
    def price(self) -> Price | None:
        """Without the `new_recalls`."""
        return self._price(self.after)

    @property
    def within_budget(self) -> float | None:
        """The epsilon that the new budget is forecast to prove."""
        known = self.results.findings.prices if self.results else []
        return prices.cheapest_within(known, self.after.budget, self.after.second_opinions)

    @property
    def recall_prices(self) -> dict[str, tuple[int, int]]:
        """For each new recall: about how large the class is, and the least that it costs."""
        if (results := self.results) is None:
            return {}
        class_named = {name: each for each, name in results.labels.promisable().items()}
        unlabelled, found = self.status.tasks - self.status.human_labels, {}
        for name, share in self.new_recalls.items():
            if name in class_named:
                size = estimated_size(results, class_named[name])
                least = prices.least_for_recall(size, unlabelled, share, self.after.delta)
                found[name] = size, least
        return found

    def _price(self, options: Options) -> Price | None:
        status = self.status
        if not (self.results and status.forecast):
            return None
        promise = options.model_dump(include={"epsilon", "second_opinions"})
        is_own = (status.epsilon, self.before.second_opinions) == tuple(promise.values())
        if is_own and status.forecast_range and not status.is_changing:  # this one is fresher
            low, high = status.forecast_range
            return Price(low=low, middle=status.forecast, high=high, **promise)
        return prices.price_of(self.results.findings.prices, **promise)


def _recall_in(fields: Fields, before: dict[str, float]) -> dict[str, float]:
    """An empty share drops a class's recall."""
    shares = {
        name.removeprefix(RECALL_FIELD): percent.strip()
        for name, percent in fields.items()
        if name.startswith(RECALL_FIELD)
    }
    if fields.get("class"):
        shares[fields["class"]] = fields.get("found", "").strip()
    kept = {name: share for name, share in before.items() if shares.get(name) != ""}
    return kept | {name: share_in(share, "A recall") for name, share in shares.items() if share}
