import pytest
from langchain.chat_models import init_chat_model
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from test_langchain import MODELS
from weather import QUESTION, check, get_weather


@pytest.mark.cassette("weather.yaml")
@pytest.mark.parametrize("api", MODELS)
def test_graph(tape, api):
    model = init_chat_model(**MODELS[api]).bind_tools([get_weather])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([get_weather]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    check(tape, graph.compile().invoke({"messages": [QUESTION]})["messages"][-1].text)
