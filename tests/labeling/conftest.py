import numpy as np
import pytest

from hlq_ls_plugin.labeling.planning import costs, plan


@pytest.fixture
def coarse_plans(monkeypatch):
    """Plans only steer, and searching fewer of them makes small runs several times quicker."""
    monkeypatch.setattr(plan, "STAKES", plan.STAKES[::4])
    monkeypatch.setattr(plan, "EFFORTS", np.append(plan.EFFORTS[:-1:4], np.inf))
    monkeypatch.setattr(plan, "PRICE_STEPS", 8)
    monkeypatch.setattr(costs, "GROWTHS", costs.GROWTHS[::5])
