"""The cached simulator that benchmarks call their tools through."""

from pathlib import Path

from toolwalk.environments.cache import ResponseCache
from toolwalk.environments.environment import Environment
from toolwalk.environments.real_tools import RealTools
from toolwalk.environments.settings import RealSettings
from toolwalk.orchestration.batch import Batch
from toolwalk.orchestration.virtual_api import VirtualApi


def virtual_api(batch: Batch, cache: Path) -> VirtualApi:
    environment = Environment(RealTools(None, RealSettings()), ResponseCache(cache))
    batch.session.stack.push_async_callback(environment.close)
    return VirtualApi(environment, lambda: batch.model("tool", "simulator"))
