from looptape.mock_server.model.estimator import Weights

WEIGHTS: dict[str, Weights] = {}
