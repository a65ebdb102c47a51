import sys

import torch
import tunectl.lightning

import trial

if sys.argv[1:2] == ["once"]:
    import pytorch_lightning as lightning
else:
    import lightning.pytorch as lightning


class Line(lightning.LightningModule):
    def __init__(self, config):
        super().__init__()
        self.config = config
        self.slope = torch.nn.Parameter(torch.zeros(()))

    def training_step(self, batch):
        group = self.trainer.optimizers[0].param_groups[0]
        self.log_dict({"lr": group["lr"], "momentum": group["momentum"]})
        return (self.slope - 1) ** 2

    def validation_step(self, batch):
        self.log("val_loss", (self.slope - (-1 if "patience" in self.config else 1)) ** 2)
        self.log("flat", 1.0)

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), self.config["lr"], self.config["momentum"])
        if "plateau" in self.config:
            scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=1)
        else:
            scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
        return [optimizer], [{"scheduler": scheduler, "monitor": "flat"}]


def train(config):
    model = Line(config)
    train_data = val_data = torch.utils.data.DataLoader(torch.zeros(config.get("batches", 1)))
    if len(config) == 2:
        trainer = lightning.Trainer(max_epochs=6, callbacks=[tunectl.lightning.Callback()])
        trainer.fit(model, train_data, val_data)
        return
    best = lightning.callbacks.ModelCheckpoint("shared", monitor="val_loss")
    callbacks = [tunectl.lightning.Callback(redirect_output="stay" not in config), best]
    if "patience" in config:
        callbacks.append(lightning.callbacks.EarlyStopping("val_loss", patience=config["patience"]))
    trainer = lightning.Trainer(
        max_epochs=trial.STEPS // config.get("batches", 1),
        val_check_interval=1,
        check_val_every_n_epoch=config.get("every", 1),
        logger=lightning.loggers.CSVLogger("shared"),
        enable_progress_bar=False,
        callbacks=callbacks,
    )
    trainer.fit(model, train_data, val_data)
    trainer.validate(dataloaders=val_data, ckpt_path="best", verbose=False)


if __name__ == "__main__":
    trial.main(train)
