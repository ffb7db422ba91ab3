"""The one search. It sees a graph, a matrix of scores and a language model's states."""
