"""Machine learning from scratch."""

import numpy as np


def neural_network(X, labels, W1, b1, W2, b2, learning_rate, epochs):
    """Trains a classifier with one hidden layer by gradient descent."""
    m = X.shape[0]
    losses = []
    for _ in range(epochs):
        hidden = np.tanh(X @ W1 + b1)
        scores = hidden @ W2 + b2
        exp_scores = np.exp(scores - np.max(scores, axis=1, keepdims=True))
        probabilities = exp_scores / np.sum(exp_scores, axis=1, keepdims=True)
        losses.append(-np.mean(np.log(probabilities[np.arange(m), labels])))

        d_scores = probabilities.copy()
        d_scores[np.arange(m), labels] -= 1
        d_scores /= m
        d_hidden = (d_scores @ W2.T) * (1 - hidden**2)

        W2 -= learning_rate * hidden.T @ d_scores
        b2 -= learning_rate * d_scores.sum(axis=0)
        W1 -= learning_rate * X.T @ d_hidden
        b1 -= learning_rate * d_hidden.sum(axis=0)
    return np.array(losses), np.mean(np.argmax(scores, axis=1) == labels)


def neural_network_arguments(n, rng):
    hidden = 10 if n < 10_000 else 64
    features, classes, samples = hidden // 2, max(hidden // 6, 3), n // hidden
    X, labels = rng.standard_normal((samples, features)), rng.integers(0, classes, samples)
    W1, W2 = rng.normal(0, 0.2, (features, hidden)), rng.normal(0, 0.2, (hidden, classes))
    return X, labels, W1, np.zeros(hidden), W2, np.zeros(classes), 0.5, 4


def k_means(points, k, iterations):
    centres = points[:k].copy()
    for _ in range(iterations):
        distances = np.linalg.norm(points[:, np.newaxis, :] - centres, axis=2)
        labels = np.argmin(distances, axis=1)
        for j in range(k):
            members = points[labels == j]
            if len(members) > 0:
                centres[j] = members.mean(axis=0)
    return centres, labels, np.sum(np.min(distances, axis=1) ** 2)


def k_means_arguments(n, rng):
    k, features = (2, 2) if n < 1000 else (8, 4)
    return rng.standard_normal((n // (k * features), features)), k, 5
