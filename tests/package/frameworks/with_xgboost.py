"""Each round leaves 1 - lr of the error."""

import json

import numpy
import tunectl.xgboost
import xgboost

import trial


def train(config):
    x = numpy.array([[-1.0], [1.0]])
    y, val_y = x[:, 0], x[:, 0] * (-1 if "patience" in config else 1)
    params = {"learning_rate": config["lr"], "reg_lambda": 0, "base_score": 0}
    if "plateau" in config or "patience" in config:
        schedule = xgboost.callback.LearningRateScheduler(lambda done: 0.3 / (done + 1))
        stopping = xgboost.callback.EarlyStopping(rounds=config.get("patience", 9))
        callbacks = [stopping, schedule, tunectl.xgboost.Callback()]
        model = xgboost.XGBRegressor(n_estimators=trial.STEPS, callbacks=callbacks, **params)
        model.fit(x, y, eval_set=[(x, val_y)], verbose=False)
        print("ended", json.dumps([model.best_iteration, model.predict(x).tolist()]))
        return
    train_data, val_data = xgboost.DMatrix(x, y), xgboost.DMatrix(x, val_y)
    if "folds" in config:
        xgboost.cv(params, train_data, 6, nfold=2, callbacks=[tunectl.xgboost.Callback()])
        return
    booster = xgboost.train(
        params, train_data, num_boost_round=6, evals=[(val_data, "validation_0")],
        callbacks=[tunectl.xgboost.Callback()],
    )  # fmt: skip
    print("ended", booster.num_boosted_rounds())
    if "twice" in config:
        xgboost.train(params, train_data, callbacks=[tunectl.xgboost.Callback()])


if __name__ == "__main__":
    trial.main(train)
