"""The names of the files that the commands write."""

POSTERIOR_FILE = "posterior.nc"
CHECKPOINT_FILE = "checkpoint.npz"
MANIFEST_FILE = "run_manifest.json"
METHODS_FILE = "methods.txt"
REPORT_FILE = "report.html"
TABLE_FILES = {
    table: f"{table}.tsv"
    for table in ("clusters", "threshold_scan", "target_classes", "synergy", "edges")
}
EDGES_FILE = TABLE_FILES["edges"]
HUBS_FILE = "hubs.tsv"
HALF_LIVES_FILE = "half_lives.tsv"
ACTIVITIES_FILE = "activities.tsv"
SUMMARY_FILES = (METHODS_FILE, HUBS_FILE, HALF_LIVES_FILE, ACTIVITIES_FILE)
"""Nothing reads these back, and a user may have edited one or have a file of the same name."""
# In the order of installation. The edges are last, so that their file marks a complete result.
RESULT_FILES = (POSTERIOR_FILE, REPORT_FILE, *SUMMARY_FILES, *TABLE_FILES.values())
RUN_FILES = (CHECKPOINT_FILE, MANIFEST_FILE, *RESULT_FILES)

CROSS_VALIDATION_FILE, COMPARISON_FILE = "cross_validation.tsv", "condition_differences.tsv"
EXPERIMENTS_FILE, KNOCKOUTS_FILE = "ranked_experiments.tsv", "predicted_knockouts.tsv"
ANALYSIS_FILES = (CROSS_VALIDATION_FILE, COMPARISON_FILE, EXPERIMENTS_FILE, KNOCKOUTS_FILE)
"""Tables that later commands add to a run. They stay for as long as its posterior does."""

SIMULATION_FILES = ("expression.tsv", "gold.tsv", "regulators.txt")
EXPORT_FILES = {
    "graphml": "network.graphml",
    "sif": "network.sif",
    "xlsx": "links.xlsx",
    "networkx": "network.json",
    "dream": "dream.txt",
    "beeline": "rankedEdges.csv",
    "pyscenic": "adjacencies.csv",
    "decoupler": "decoupler.csv",
    "anndata": "network.h5ad",
}
