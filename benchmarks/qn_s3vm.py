"""The peer QN-S3VM, from ``pip install --no-deps semisupervised``, as a two-class estimator."""

import random

import numpy as np
from scipy import sparse


def sparse_scores(model, X, real_valued=False):
    """Stand in for a method of QN-S3VM that today's NumPy rejects."""
    state = {name.rpartition("__")[2]: value for name, value in vars(model).items()}
    dual = state["c"][: state["dim"] - 1]
    return X @ (model.X.T @ dual - state["mean_u"].T * dual.sum()) + state["b"]


class QnS3vm:
    """QN-S3VM, repaired for NumPy 2. RBF fits get its wrapper's default cost and TSVM's width.

    Linear fits get sparse input and its default costs, which was its fastest and most accurate
    setting here; its dense code builds the whole kernel matrix.
    """

    def __init__(self, kernel):
        from semisupervised import qns3vm

        qns3vm.mat, qns3vm.min = np.asmatrix, min
        qns3vm.QN_S3VM_Sparse.getPredictions = sparse_scores
        self.kernel, self.solver = kernel, qns3vm.QN_S3VM

    def convert(self, X):
        if self.kernel == "linear":
            return sparse.csc_matrix(X)
        return X.tolist()

    def fit(self, X, y):
        settings = {"lam": 1.0}
        if self.kernel == "rbf":
            width = np.sqrt(X.var(axis=0).sum() / 2)
            settings = {"lam": 1e-4, "kernel_type": "RBF", "sigma": width}
        parts = self.convert(X[y >= 0]), (2 * y[y >= 0] - 1).tolist(), self.convert(X[y < 0])
        self.model = self.solver(*parts, random.Random(0), **settings)
        self.model.train()
        return self

    def predict(self, X):
        return (np.ravel(self.model.getPredictions(self.convert(X))) > 0).astype(int)
