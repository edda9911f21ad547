"""Modules that take a whole graph as PyTorch Geometric's do."""

from torch import Tensor, nn

from headstart.nn.field import Field


class WholeGraph(nn.Module):
    """Gives a module `x` and `edge_index`, and keeps the rows of a field's targets."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, field: Field) -> Tensor:
        return field.narrow(self.module(*field.inputs.tensors), 0)

    def to_pyg(self) -> nn.Module:
        from torch_geometric.nn import Sequential

        return Sequential("x, edge_index, edge_weight", [(self.module, "x, edge_index -> x")])
