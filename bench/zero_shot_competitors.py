"""The zero-shot paper's competitors, on the same features and the four modalities side by side.

Each takes the seen sketches' features (n, d), their classes (n,), and the seen and the unseen classes' semantic
vectors. It returns a function from test features to distances (n, unseen classes), by the name of the measure.
"""

from itertools import pairwise

import numpy as np
import scipy.linalg
import torch
from torch import nn

from sszsl import ec_distance
from sszsl.models.features import unit

MEASURES = {
    "EC": ec_distance,
    "Euclidean": lambda a, b: ec_distance(a, b, eta=0),
    "cosine": lambda a, b: -unit(a) @ unit(b).T,
}
STEPS = 200  # of the semantic branch too
GAN_WIDTH = 1024  # published with 4096, which two cores cannot train in time


def _tensors(device, *arrays):
    torch.manual_seed(0)
    return [torch.tensor(array, device=device) for array in arrays]


def _mlp(*sizes, last=nn.ReLU, between=nn.ReLU):
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), between())]
    return nn.Sequential(*layers[:-1], last())


def _step(optimiser, loss):
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def _array(tensor):
    return tensor.detach().cpu().numpy()


def dem(features, classes, seen, unseen, device, direction="S->V"):
    """Zhang, Xiang and Gong 2017: two layers, and a squared error in the space that they map into."""
    x, y, s, u = _tensors(device, features, classes, seen, unseen)
    forward = direction == "S->V"
    network = _mlp(s.shape[1], 1024, x.shape[1]) if forward else _mlp(x.shape[1], 1024, s.shape[1], last=nn.Identity)
    optimiser = torch.optim.Adam(network.to(device).parameters(), 1e-4, weight_decay=1e-3)
    for _ in range(STEPS):
        rows = torch.randint(len(x), (256,), device=device)
        errors = network(s)[y[rows]] - x[rows] if forward else network(x[rows]) - s[y[rows]]
        _step(optimiser, errors.square().sum(1).mean())

    def distances(test):
        pair = (test, _array(network(u))) if forward else (_array(network(torch.tensor(test, device=device))), unseen)
        return {name: MEASURES[name](*pair) for name in ("Euclidean", "EC")}

    return distances


def sae(features, classes, seen, unseen, device):
    """Kodirov, Xiang and Gong 2017: a linear encoder whose transpose decodes, from a Sylvester equation."""
    x, s = unit(features).astype(float), unit(seen)[classes].astype(float)
    weight = 0.2
    (a, left), (b, right) = scipy.linalg.eigh(s.T @ s), scipy.linalg.eigh(weight * x.T @ x)
    mapping = left @ (left.T @ ((1 + weight) * s.T @ x) @ right / (a[:, None] + b + 1e-6)) @ right.T
    prototypes = (unit(unseen) @ mapping).astype(np.float32)
    return lambda test: {name: MEASURES[name](unit(test), prototypes) for name in ("cosine", "EC")}


def f_clswgan(features, classes, seen, unseen, device):
    """Xian et al. 2018: a Wasserstein GAN makes features of unseen classes, and a softmax classifier learns them."""
    x, y, s, u = _tensors(device, features, classes, seen, unseen)
    x = x / (peak := x.max())
    noise, leaky = 256, lambda: nn.LeakyReLU(0.2)

    def softmax_classifier(inputs, targets):
        layer = nn.Linear(inputs.shape[1], int(targets.max()) + 1).to(device)
        optimiser = torch.optim.Adam(layer.parameters(), 1e-2)
        for _ in range(STEPS // 4):
            rows = torch.randint(len(inputs), (512,), device=device)
            _step(optimiser, nn.functional.cross_entropy(layer(inputs[rows]), targets[rows]))
        return layer.requires_grad_(False)

    judge = softmax_classifier(x, y)
    generator = _mlp(s.shape[1] + noise, GAN_WIDTH, x.shape[1], between=leaky).to(device)
    critic = _mlp(s.shape[1] + x.shape[1], GAN_WIDTH, 1, between=leaky, last=nn.Identity).to(device)
    optimisers = [torch.optim.Adam(part.parameters(), 1e-4, (0.5, 0.999)) for part in (generator, critic)]

    def make(conditions):
        return generator(torch.cat([conditions, torch.randn(len(conditions), noise, device=device) / noise**0.5], 1))

    for step in range(6 * STEPS):
        rows = torch.randint(len(x), (64,), device=device)
        real, conditions = x[rows], s[y[rows]]
        made = make(conditions)
        if step % 6 == 5:
            loss = (
                0.01 * nn.functional.cross_entropy(judge(made), y[rows])
                - critic(torch.cat([made, conditions], 1)).mean()
            )
            _step(optimisers[0], loss)
            continue
        between = torch.lerp(real, made.detach(), torch.rand(len(rows), 1, device=device)).requires_grad_()
        scores = critic(torch.cat([torch.cat([real, made.detach(), between]), conditions.repeat(3, 1)], 1)).chunk(3)
        (slope,) = torch.autograd.grad(scores[2].sum(), between, create_graph=True)
        _step(optimisers[1], scores[1].mean() - scores[0].mean() + 10 * (slope.norm(dim=1) - 1).square().mean())
    targets = torch.arange(len(u), device=device).repeat(300)
    classifier = softmax_classifier(make(u[targets]).detach(), targets)
    return lambda test: {"softmax": -_array(classifier(torch.tensor(test, device=device) / peak))}


def relation_net(features, classes, seen, unseen, device):
    """Sung et al. 2018: a network scores each pair of a sketch's features and a class's embedding."""
    x, y, s, u = _tensors(device, features, classes, seen, unseen)
    embed = _mlp(s.shape[1], 1024, x.shape[1]).to(device)
    ours, theirs, top = (nn.Linear(*sizes).to(device) for sizes in ((x.shape[1], 400), (x.shape[1], 400), (400, 1)))
    relation = [parameter for layer in (ours, theirs, top) for parameter in layer.parameters()]
    optimiser = torch.optim.Adam([{"params": embed.parameters(), "weight_decay": 1e-5}, {"params": relation}], 2e-4)

    def scores(sketches, semantic):
        return top((ours(sketches)[:, None] + theirs(embed(semantic))).relu())[..., 0].sigmoid()

    for _ in range(6 * STEPS):
        rows = torch.randint(len(x), (32,), device=device)
        _step(optimiser, (scores(x[rows], s[y[rows]]) - (y[rows, None] == y[rows]).float()).square().mean())
    return lambda test: {"relation": -_array(scores(torch.tensor(test, device=device), u))}
