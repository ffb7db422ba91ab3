"""From a fitted network to PyTorch."""

from typing import Any

from .._core.params import check_choice
from ._frame_mlp import FrameMLPClassifier
from ._frame_tdnn import FrameTDNNClassifier
from ._tdnn import TDNNClassifier
from ._tdnn_regressor import TDNNRegressor

_KINDS = TDNNClassifier, TDNNRegressor, FrameTDNNClassifier, FrameMLPClassifier


def to_torch(estimator: Any, method: str | None = None) -> Any:
    """Copy a fitted network into a ``torch.nn.Module`` that gives the same outputs.

    The module includes the input's scaling, can be trained further, and exports to ONNX. It needs
    the extra ``torch``.

    Parameters
    ----------
    estimator : TDNNClassifier, TDNNRegressor, FrameTDNNClassifier or FrameMLPClassifier
        The fitted network: of a Pipeline its last step, and of a decoder its ``estimator_``.
    method : str, optional
        The method whose output the module gives. By default it is "predict_log_proba" for a
        classifier of utterances, "predict" for the regressor, and "predict_frame_log_proba" for a
        classifier of frames. The first two also offer "transform", and ``FrameTDNNClassifier``
        the quicker "predict_subsampled_log_proba".

    Returns
    -------
    torch.nn.Module
        In evaluation mode. It takes float32 ``frames`` of shape (n_utterances, n_frames,
        n_features), and if they are padded their ``lengths``. It gives a tensor of shape
        (n_utterances, n_outputs), or (n_utterances, n_frames, n_classes) in which the rows
        beyond an utterance's length mean nothing. The regressor always has the second axis.

    Examples
    --------
    >>> import numpy as np
    >>> import torch
    >>> from skspeech import Sequences, TDNNClassifier
    >>> from skspeech.networks import to_torch
    >>> X = Sequences([np.random.default_rng(n).normal(size=(n, 3)) for n in (20, 30, 40)])
    >>> net = TDNNClassifier(max_iter=2).fit(X, ["a", "b", "c"])
    >>> frames, lengths = map(torch.from_numpy, X.to_padded())
    >>> outputs = to_torch(net)(frames, lengths).detach()
    >>> np.allclose(outputs, net.predict_log_proba(X), atol=1e-4)
    True
    """
    from .._engine.torch_layers import compute
    from ._torch_module import SpeechNetwork

    if not isinstance(estimator, _KINDS) or not all(
        type(layer) in compute.registry for layer in estimator._network.layers.values()
    ):
        raise TypeError(
            f"to_torch takes a fitted {', '.join(kind.__name__ for kind in _KINDS)}; got "
            f"{type(estimator).__name__}. Of a Pipeline pass pipeline[-1], and of a decoder its "
            "estimator_."
        )
    network = estimator._network
    ways: dict[str, dict[str, Any]] = {}
    if isinstance(estimator, TDNNRegressor):
        ways["predict"] = {"targets": (estimator.target_mean_, estimator.target_scale_)}
    elif isinstance(estimator, TDNNClassifier):
        is_softmax = estimator._as_fitted().loss == "cross_entropy"
        finish = "log_softmax" if is_softmax else "shares_of_sigmoids"
        ways["predict_log_proba"] = {"finish": "log_sigmoid" if estimator.multilabel_ else finish}
    else:
        scores = {"finish": "log_softmax", "subsampling": getattr(estimator, "subsampling_", 1)}
        ways["predict_frame_log_proba"] = {**scores, "every_frame": True}
        if isinstance(estimator, FrameTDNNClassifier):
            ways["predict_subsampled_log_proba"] = scores
    if network.pools:
        ways["transform"] = {"network": estimator._embedding()}
    chosen = next(iter(ways)) if method is None else check_choice("method", method, ways)
    return SpeechNetwork(ways[chosen].pop("network", network), **ways[chosen]).eval()
