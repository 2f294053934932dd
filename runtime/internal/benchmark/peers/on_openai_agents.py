"""Has a lead of openai-agents call a child through as_tool, as often as the model asks."""

import asyncio

from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    RunConfig,
    Runner,
    ToolExecutionConfig,
    set_tracing_disabled,
)
from openai import AsyncOpenAI
from turns import Run, Setup, Stopwatch, serve


def prepare(setup: Setup) -> Run:
    set_tracing_disabled(True)
    client = AsyncOpenAI(base_url=setup["base_url"], api_key="none")
    model = OpenAIChatCompletionsModel(setup["model"], client)
    team = setup["team"]
    child = Agent(name="child", instructions=team["child"], model=model)
    tool = child.as_tool(tool_name="child", tool_description=team["child"])
    lead = Agent(name="lead", instructions=team["lead"], model=model, tools=[tool])
    execution = ToolExecutionConfig(max_function_tool_concurrency=setup["parallel"])
    config = RunConfig(tracing_disabled=True, tool_execution=execution)
    # One loop for all runs keeps the client's connections open.
    loop = asyncio.Runner()

    def run(stopwatch: Stopwatch) -> str:
        with stopwatch:
            result = loop.run(Runner.run(lead, team["goal"], run_config=config))
        return f'{{"answer":"{result.final_output}"}}'

    return run


if __name__ == "__main__":
    serve(prepare)
