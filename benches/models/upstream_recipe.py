"""llm-d's training recipe, in XGBoost itself.

Reads {"train": ROWS, "labels": [...], "test": ROWS} and prints the mean and the 0.9 quantile of each test row.
"""

import json
import sys

import xgboost

SETTINGS = {
    "max_depth": 6,
    "eta": 0.05,
    "subsample": 0.8,
    "colsample_bytree": 0.8,
    "min_child_weight": 5,
    "gamma": 0.2,
    "alpha": 0.01,
    "lambda": 0.1,
    "tree_method": "hist",
    "seed": 42,
    "nthread": 1,
}
OBJECTIVES: list[dict[str, str | float]] = [
    {"objective": "reg:squarederror"},
    {"objective": "reg:quantileerror", "quantile_alpha": 0.9},
]


def main() -> None:
    task = json.load(sys.stdin)
    train = xgboost.DMatrix(task["train"], label=task["labels"])
    test = xgboost.DMatrix(task["test"])
    models = [xgboost.train(SETTINGS | objective, train, 200) for objective in OBJECTIVES]
    json.dump(list(zip(*(model.predict(test).tolist() for model in models))), sys.stdout)


if __name__ == "__main__":
    main()
