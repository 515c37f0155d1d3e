"""Has llm-d's training server, with its defaults, write its model files.

Its checkout must be on PYTHONPATH. The samples are JSON lines on the standard input.
"""

import sys

from training import training_server as server


def main() -> None:
    trainer = server.predictor
    # Release 0.9.0 calls this function as a method, and so never trains.
    trainer._drop_timestamp = getattr(server, "_drop_timestamp", None)
    for line in sys.stdin:
        trainer.add_training_sample(server.TrainingEntry.model_validate_json(line).model_dump())
    trainer.train()
    if not trainer.ensemble_active:
        sys.exit("llm-d's training server made no models")


if __name__ == "__main__":
    main()
