"""A small network of layer objects learns to tell three spirals apart, with Adam."""

import sys

import numpy as np

rng = np.random.default_rng(3)


class Dense:
    def __init__(self, inputs, outputs):
        self.weights = [rng.normal(0, inputs**-0.5, (inputs, outputs)), np.zeros(outputs)]
        self.moments = [[np.zeros_like(w), np.zeros_like(w)] for w in self.weights]

    def __call__(self, x):
        self.x = x
        return x @ self.weights[0] + self.weights[1]

    def backward(self, gradient):
        passed_on = gradient @ self.weights[0].T
        gradients = self.x.T @ gradient, gradient.sum(axis=0)
        for w, g, (m, v) in zip(self.weights, gradients, self.moments, strict=True):
            m += 0.1 * (g - m)
            v += 0.01 * (g * g - v)
            w -= 0.003 * m / (np.sqrt(v) + 1e-4)
        return passed_on


class Swish:
    def __call__(self, x):
        self.x, self.gate = x, 1 / (1 + np.exp(-x))
        return x * self.gate

    def backward(self, gradient):
        return gradient * self.gate * (1 + self.x * (1 - self.gate))


def train(layers, points, labels, epochs):
    wanted = np.eye(3)[labels]
    for epoch in range(epochs):
        scores = points
        for layer in layers:
            scores = layer(scores)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        gradient = (odds - wanted) / len(points)
        for layer in reversed(layers):
            gradient = layer.backward(gradient)
        if epoch % 20 == 0:
            print(-np.mean(np.log((odds * wanted).sum(axis=1))))


if __name__ == "__main__":
    count = int(30_000 * float(sys.argv[1])) if len(sys.argv) > 1 else 30_000
    labels, radius = rng.integers(3, size=count), rng.random(count)
    angle = 4 * radius + 2 * np.pi / 3 * labels + rng.normal(0, 0.2, count)
    points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    train([Dense(2, 48), Swish(), Dense(48, 48), Swish(), Dense(48, 3)], points, labels, 60)
