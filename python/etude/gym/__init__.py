"""Etude and Gymnasium. It needs `pip install etude[gym]`.

Importing this registers `etude/SafeLearning-v0` and `etude/Problem-v0`.
"""

import gymnasium

from .plant import GymPlant
from .problem import ProblemEnv, ProblemVectorEnv
from .safe_learning import SafeLearningEnv

__all__ = ["GymPlant", "ProblemEnv", "ProblemVectorEnv", "SafeLearningEnv"]

gymnasium.register("etude/SafeLearning-v0", "etude.gym:SafeLearningEnv")
gymnasium.register(
    "etude/Problem-v0", "etude.gym:ProblemEnv", vector_entry_point="etude.gym:ProblemVectorEnv"
)
