import torch
import transformers
import tunectl.transformers

import trial


def train(config):
    transformers.set_seed(0)
    sizes = dict(hidden_size=2, num_hidden_layers=1, num_attention_heads=1, intermediate_size=2)
    model = transformers.BertForSequenceClassification(
        transformers.BertConfig(vocab_size=2, max_position_embeddings=2, **sizes)
    )
    train_data = [{"input_ids": torch.tensor([1]), "labels": 1}] * config.get("batches", 1)
    val_data = [{"input_ids": torch.tensor([1]), "labels": int("patience" not in config)}]
    args = transformers.TrainingArguments(
        output_dir="shared",
        max_steps=trial.STEPS,
        learning_rate=config["lr"],
        adam_beta1=config["momentum"],
        warmup_steps=2,
        lr_scheduler_type="reduce_lr_on_plateau" if "plateau" in config else "linear",
        lr_scheduler_kwargs={"patience": 0, "mode": "max"} if "plateau" in config else {},
        per_device_train_batch_size=1,
        eval_strategy="steps",
        eval_on_start=True,
        logging_steps=1,
        save_steps=1,
        save_total_limit=1,
        load_best_model_at_end=True,
        report_to="none",
        disable_tqdm=True,
    )
    if "unevaluated" in config:
        args = transformers.TrainingArguments(max_steps=6, logging_steps=2, report_to="none")
    if "late" in config:
        trainer = transformers.Trainer(model, args, train_dataset=train_data, eval_dataset=val_data)
        trainer.add_callback(tunectl.transformers.Callback())
        trainer.train()
    trainer = transformers.Trainer(
        model, args, train_dataset=train_data, eval_dataset=val_data,
        callbacks=[tunectl.transformers.Callback()],
    )  # fmt: skip
    trainer.compute_metrics = lambda _: {"momentum": trainer.optimizer.param_groups[0]["betas"][0]}
    if "patience" in config:
        trainer.add_callback(transformers.EarlyStoppingCallback(config["patience"]))
    trainer.train()
    trainer.evaluate()


if __name__ == "__main__":
    trial.main(train)
