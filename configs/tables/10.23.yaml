title: Top-1 error on ImageNet-1K
columns:
  wrn: {label: "WRN, %", task: imagenet, metric: accuracy, shown: percent error, variant: wrn}
  convnext: {label: "ConvNeXt, %", task: imagenet, metric: accuracy, shown: percent error, variant: convnext}
rows:
  - name: Backbone
    method: "{}"
    published: {wrn: "37.56 ± 0.14", convnext: "17.9 ± 0.0"}
  - name: DASH
    method: "{}-dash"
    published: {wrn: "34.12 ± 0.21", convnext: "16.42 ± 0.15"}
