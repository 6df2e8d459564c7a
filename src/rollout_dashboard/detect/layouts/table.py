"""The table of known frameworks. In each list, the first to recognise something has it."""

from __future__ import annotations

import re

from . import (
    agent_trace,
    areal,
    art,
    atropos,
    bfcl,
    coding_agents,
    evalscope,
    harbor,
    inspect_ai,
    lighteval,
    llama_factory,
    lm_eval,
    ms_swift,
    nemo,
    open_instruct,
    openai,
    opencompass,
    openhands,
    opentelemetry,
    prime_rl,
    rllm,
    skyrl,
    swe_agent,
    tau2,
    tinker,
    trackers,
    trl,
    verifiers,
    verl,
)
from .base import Framework, Layout

DIRECTORY_LAYOUTS: tuple[Layout, ...] = (
    harbor.recognise,
    tinker.recognise,
    inspect_ai.recognise,
    rllm.recognise,
    opencompass.recognise,
    evalscope.recognise,
    bfcl.recognise,
    trackers.recognise,
)

FRAMEWORKS: tuple[Framework, ...] = (
    prime_rl.FRAMEWORK,
    verifiers.FRAMEWORK,
    inspect_ai.FRAMEWORK,
    lm_eval.FRAMEWORK,
    trl.FRAMEWORK,
    art.FRAMEWORK,
    verl.FRAMEWORK,
    skyrl.FRAMEWORK,
    nemo.GYM,
    nemo.RL,
    llama_factory.FRAMEWORK,
    ms_swift.FRAMEWORK,
    areal.FRAMEWORK,
    rllm.FRAMEWORK,
    open_instruct.FRAMEWORK,
    atropos.FRAMEWORK,
    lighteval.FRAMEWORK,
    opencompass.FRAMEWORK,
    evalscope.FRAMEWORK,
    openhands.FRAMEWORK,
    tau2.FRAMEWORK,
    tau2.FILE_EACH,
    openai.EVALS,
    openai.BATCH,
    opentelemetry.FRAMEWORK,
    swe_agent.FRAMEWORK,
    swe_agent.MINI,
    bfcl.FRAMEWORK,
    coding_agents.CODEX,
    coding_agents.GEMINI,
    agent_trace.FRAMEWORK,
)

DEEP_PATHS = re.compile("|".join(f"(?:{f.paths})" for f in FRAMEWORKS if f.paths))
