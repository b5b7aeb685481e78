"""The format version of a result, and the migration from each earlier version."""

import json

import pandas as pd
import xarray as xr

from grn_jax.data.rules import RULES_0_2
from grn_jax.errors import InputError
from grn_jax.models.migration import parse_model_repr

FORMAT_VERSION = 3
VERSION_ATTRIBUTE = "grn_jax_format_version"
LINK_DRAWS_GROUP = "link_draws"

type Groups = dict[str, xr.Dataset]


def migrate_groups(groups: Groups) -> Groups:
    """Return the groups of a result in the current format. The argument is not modified."""
    version = groups["posterior"].attrs[VERSION_ATTRIBUTE]
    if version > FORMAT_VERSION:
        raise InputError(
            f"This result has format {version}, and this grn-jax reads up to {FORMAT_VERSION}. "
            "Upgrade grn-jax."
        )
    for source_version in range(version, FORMAT_VERSION):
        groups = _MIGRATIONS[source_version](groups)
        groups["posterior"] = groups["posterior"].assign_attrs(
            {VERSION_ATTRIBUTE: source_version + 1}
        )
    return groups


def split_link_draws(draws: xr.Dataset) -> Groups:
    """Separate the slots from ``posterior``: they have no identity, so their R-hat is undefined."""
    return {
        "posterior": draws.drop_dims("slot"),
        LINK_DRAWS_GROUP: draws[["parents", "coefficients"]].drop_attrs(),
    }


def list_declared_inputs(groups: Groups) -> list[str]:
    """Return the columns of the expression table that are inputs, not genes."""
    latent = groups.get("latent", xr.Dataset())
    if "input_kind" not in latent.coords:
        return []
    return latent["input_name"].to_numpy()[latent["input_kind"].to_numpy() == "declared"].tolist()


def _migrate_format_1(groups: Groups) -> Groups:
    """Format 2 names the type of the basis, and counts the devices."""
    return groups | {
        "constant_data": groups["constant_data"].assign_attrs(basis="splines"),
        "posterior": groups["posterior"].assign_attrs(devices=1),
    }


def _migrate_format_2(groups: Groups) -> Groups:
    """Format 3 stores the model as JSON, the slots in their own group, and each sample's value."""
    definition = parse_model_repr(groups["posterior"].attrs["model_definition"])
    posterior = groups["posterior"].assign_attrs(model_definition=json.dumps(definition))
    constant, observed = groups["constant_data"], groups["observed_data"]
    expression = observed["expression"].drop_sel(gene=list_declared_inputs(groups))
    transformed = RULES_0_2.apply_transform(expression.to_numpy(), posterior.attrs["transform"])
    values = expression.copy(data=transformed).sel(gene=constant["target"].to_numpy()).to_numpy()
    points, samples = (
        pd.MultiIndex.from_arrays([dataset["series"].to_numpy(), dataset["time"].to_numpy()])
        for dataset in (constant, observed)
    )
    centre, scale = constant["centre"].to_numpy(), constant["scale"].to_numpy()
    constant = constant.assign(
        standardised_samples=(("sample", "target"), (values - centre) / scale),
        sample_point=("sample", points.get_indexer(samples)),
    )
    return groups | split_link_draws(posterior) | {"constant_data": constant}


_MIGRATIONS = {1: _migrate_format_1, 2: _migrate_format_2}
