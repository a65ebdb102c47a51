apiVersion: v1
kind: Namespace
metadata: {name: team}
---
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: demo, namespace: team}
spec:
  objective:
    type: maximize
    objectiveMetricName: Validation-accuracy
    additionalMetricNames: [accuracy]
  algorithm:
    algorithmName: grid
  maxTrialCount: 10
  parameters:
    - name: lr
      parameterType: double
      feasibleSpace: {min: "0.1", max: "0.5", step: "0.3"}
    - name: decay
      parameterType: discrete
      feasibleSpace: {list: ["0.10"]}
  trialTemplate:
    primaryContainerName: training
    trialParameters:
      - {name: rate, reference: lr}
      - {name: decay, reference: decay}
    trialSpec:
      kind: Job
      spec:
        template:
          spec:
            containers:
              - {name: proxy, command: [sleep]}
              - name: training
                image: demo/train
                command: [python3, train.py]
                args: ["--lr=${trialParameters.rate}", "${trialParameters.decay}", '{"a": 1}']
