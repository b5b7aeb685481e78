"""The methods paragraph of a run, with its references."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from grn_jax.data.time_course import TIME_COURSE
from grn_jax.interference.network import Network
from grn_jax.output.summary import describe_kinetics
from grn_jax.output.views import has_pseudotime
from grn_jax.posterior.containers import get_model_definition, get_point_kinds, group
from grn_jax.posterior.convergence import get_largest_mcse
from grn_jax.posterior.provenance import get_run_record

_GRENITS = (
    "Morrissey E. R. GRENITS: Gene Regulatory Network Inference Using Time Series. "
    "Bioconductor, https://bioconductor.org/packages/GRENITS/"
)
_GROUP_LASSO = (
    "Fan, Wang and Peng (2017). Inference of Gene Regulatory Networks Using Bayesian "
    "Nonparametric Regression and Topology Information."
)
_INTERFERENCE = (
    "Correcting for link loss in causal network inference caused by regulator interference (NIACS)."
)
_TRANSFORMS = {
    "counts": "divided by each sample's depth, log-transformed and standardised",
    "log": "log-transformed and standardised",
    "sqrt": "square-root-transformed and standardised",
    "none": "standardised",
}
_COMPONENTS = {
    "LinearBasis": "linear responses",
    "BSplineBasis": "cubic B-spline responses",
    "SmoothBasis": "smooth nonlinear responses",
    "NormalSlab": "a normal slab",
    "LearnedSlab": "a normal slab of learned scale",
    "GroupLassoSlab": "a group-lasso slab",
    "PenalisedSlab": "a second-difference penalty",
    "SharedRate": "one shared rate of links",
    "FlatPrior": "a fixed prior probability for each link",
    "InDegreeCap": "a cap on each gene's number of regulators",
    "HubPrior": "a rate of links for each regulator",
    "Exact": "the replicates' means taken as exact",
    "Replicates": "latent expression measured with noise",
    "Kinetics": "transcripts that decay towards a level set by their regulators' proteins",
}
_STOP_REASONS = {
    "precision": "stopped on reaching its target precision",
    "draws": "had a fixed length",
    "limit": "stopped at its limit of sweeps, short of its target precision",
    "interrupt": "was interrupted",
}


class Methods(NamedTuple):
    """Plain text. The paragraph cites ``references`` as [1], [2]..."""

    paragraph: str
    references: list[str]

    def __str__(self) -> str:
        numbered = [f"[{index}] {text}" for index, text in enumerate(self.references, 1)]
        return "\n".join([self.paragraph, "", *numbered])


def describe_methods(network: Network) -> Methods:
    """Return a paragraph that states the data, the model, the sampling and the selection rule."""
    run, model = group(network.source, "posterior").attrs, get_model_definition(network.source)
    references: list[str] = []

    def cite(reference: str) -> str:
        references.append(reference)
        return f"[{len(references)}]"

    components = [
        _COMPONENTS.get(model[name]["type"], f"the component {model[name]['type']}")
        for name in ("basis", "slab", "links", "observation")
        if name in model
    ]
    source = _find_model_source(run["model"], model)
    sentences = [
        *_describe_data(network),
        f"Links were inferred with grn-jax {run['inference_library_version']} under the model "
        f"'{run['model']}'{f', after {cite(source)}' if source else ''}: a Bayesian spike-and-slab "
        f"regression of each gene on its candidate regulators, with {', '.join(components[:-1])} "
        f"and {components[-1]}.",
        *describe_kinetics(network),
        f"Markov chain Monte Carlo used {run['chains']} chain(s) of {run['sweeps']:,} sweeps after "
        f"{run['warmup']:,} of warm-up (seed {json.loads(run['settings'])['seed']}), and "
        f"{_STOP_REASONS[run['stopped_by']]}.",
    ]
    if np.isfinite(largest_mcse := get_largest_mcse(network.source)):
        sentences.append(
            f"The largest Monte Carlo standard error of a link probability was {largest_mcse:.2g}."
        )
    if network.fdr is None:
        sentences.append(
            f"Links were reported at a posterior probability of at least {network.threshold:g}, "
            "either marginally or given that the regulators with similar profiles were absent, "
            f"which corrects for regulator interference {cite(_INTERFERENCE)}."
        )
    else:
        sentences.append(
            f"Links were reported at a Bayesian false discovery rate of {network.fdr:g}."
        )
    sentences.append(f"This gave {len(network.inferred_links):,} inferred link(s).")
    return Methods(" ".join(sentences), references)


def _find_model_source(name: str, model: dict[str, Any]) -> str | None:
    if model["slab"]["type"] == "GroupLassoSlab":
        return _GROUP_LASSO
    return _GRENITS if name.startswith("linear") or name == "pspline" else None


def _describe_data(network: Network) -> list[str]:
    run, observed = (group(network.source, name) for name in ("posterior", "observed_data"))
    constant = group(network.source, "constant_data")
    odds, inputs = constant["prior_odds"].to_numpy(), get_run_record(network.source)["inputs"]
    kinds = get_point_kinds(constant)[constant["sample_point"]]
    series_count = len(np.unique(observed["series"][kinds == TIME_COURSE]))
    course_noun = f"samples from {series_count:,} time series"
    if has_pseudotime(network.source):
        course_noun = f"bins of single cells along {series_count:,} branch(es) of a pseudotime"
    sources = []
    for kind, (option, noun) in enumerate(
        [
            ("data", course_noun),
            ("steady_states", "steady states"),
            ("knockout_panel", "samples of a knockout panel"),
        ]
    ):
        files = ", ".join(Path(entry["path"]).name for entry in inputs if entry["option"] == option)
        if count := (kinds == kind).sum():
            sources.append(f"{count:,} {noun}{f' ({files})' if files else ''}")
    sentences = [
        f"The expression of {len(odds):,} genes in {' and '.join(sources)} was "
        f"{_TRANSFORMS[run.attrs['transform']]} for each gene, and {odds.shape[1]:,} of the genes "
        "were candidate regulators."
    ]
    if excluded_count := len(json.loads(run.attrs["left_out"])):
        sentences.append(f"Another {excluded_count:,} gene(s) were excluded for varying little.")
    forced_count = int(np.isinf(odds).sum())
    weighted_count = int(((odds > 0) & (odds != 1)).sum()) - forced_count
    # Each regulator's link to itself is always off.
    disabled_count = int((odds == 0).sum()) - odds.shape[1]
    if forced_count or weighted_count or disabled_count:
        sentences.append(
            f"Prior knowledge forced {forced_count:,} link(s) on and {disabled_count:,} off, and "
            f"changed the prior odds of {weighted_count:,}."
        )
    return sentences
