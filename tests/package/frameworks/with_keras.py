import keras
import numpy
import tunectl.keras

import trial


class Settings(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs):
        optimizer = self.model.optimizer
        self.used = {"lr": float(optimizer.learning_rate.numpy()), "momentum": optimizer.momentum}

    def on_epoch_end(self, epoch, logs):
        logs.update(self.used, flat=1.0)


def train(config):
    layer = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
    model = keras.Sequential([layer])
    model.compile(keras.optimizers.SGD(config["lr"], config["momentum"]), "mse")
    x = y = numpy.ones((1, 1))
    validation = (x, -y if "patience" in config else y)
    others = [
        keras.callbacks.LearningRateScheduler(lambda epoch, lr: lr * 0.9 if epoch else lr),
        Settings(),
        keras.callbacks.CSVLogger("log.csv"),
        keras.callbacks.ModelCheckpoint("shared/best.keras"),
    ]
    if "plateau" in config:
        others.append(keras.callbacks.ReduceLROnPlateau("flat", patience=2, mode="min"))
    if "patience" in config:
        others.append(keras.callbacks.EarlyStopping(patience=config["patience"]))
    callbacks = [tunectl.keras.Callback(), *others]
    model.fit(x, y, validation_data=validation, epochs=6, callbacks=callbacks, verbose=0)


if __name__ == "__main__":
    trial.main(train)
