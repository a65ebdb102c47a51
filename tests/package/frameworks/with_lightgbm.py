"""Each round leaves 1 - lr of the error."""

import json

import lightgbm
import numpy
import tunectl.lightgbm

import trial


def train(config):
    x = numpy.array([[-1.0], [1.0]] * 40)
    y, val_y = x[:, 0], x[:, 0] * (-1 if "patience" in config else 1)
    params = {"learning_rate": config["lr"], "metric": "rmse", "verbose": -1, "n_jobs": 1}
    if "plateau" in config or "patience" in config:
        schedule = lightgbm.reset_parameter(learning_rate=[0.3 / n for n in range(1, 7)])
        stopping = lightgbm.early_stopping(config.get("patience", 9))
        model = lightgbm.LGBMRegressor(n_estimators=trial.STEPS, **params)
        model.fit(
            x,
            y,
            eval_set=[(x.copy(), val_y)],
            callbacks=[stopping, schedule, tunectl.lightgbm.Callback()],
            init_model=None if "forget" in config else tunectl.lightgbm.checkpoint(),
        )
        print("ended", json.dumps([model.best_iteration_, model.predict(x[:2]).tolist()]))
        return
    train_data, val_data = lightgbm.Dataset(x, y), lightgbm.Dataset(x, val_y)
    if "folds" in config:
        callbacks = [tunectl.lightgbm.Callback()]
        lightgbm.cv(params, train_data, 6, nfold=2, stratified=False, callbacks=callbacks)
        return
    booster = lightgbm.train(
        params, train_data, num_boost_round=6, valid_sets=[val_data],
        callbacks=[tunectl.lightgbm.Callback()], init_model=tunectl.lightgbm.checkpoint(),
    )  # fmt: skip
    print("ended", booster.num_trees())


if __name__ == "__main__":
    trial.main(train)
