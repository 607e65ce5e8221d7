title: Test MAE8 on PSICOV
note: >
  MAE8 weighs the two triangles 1 to 3 here, as the published code does; each run also holds the even form.
columns:
  d4: {label: "Depth 4", task: psicov, metric: mae8_published, variant: "4", settings: {backbone.blocks: 1}}
  d6: {label: "Depth 6", task: psicov, metric: mae8_published, variant: "6", settings: {backbone.blocks: 2}}
  d10: {label: "Depth 10", task: psicov, metric: mae8_published, variant: "10", settings: {backbone.blocks: 4}}
  d18: {label: "Depth 18", task: psicov, metric: mae8_published, variant: "18", settings: {backbone.blocks: 8}}
  d34: {label: "Depth 34", task: psicov, metric: mae8_published, variant: "34", settings: {backbone.blocks: 16}}
rows:
  - name: ResNet
    method: resnet
    published: {d4: "5.99 ± 0.43", d6: "5.30 ± 0.11", d10: "4.91 ± 0.25", d18: "4.80 ± 0.07", d34: "4.66 ± 0.15"}
  - name: Dilated ResNet
    method: dilated-resnet
    published: {d4: "6.04 ± 0.33", d6: "5.49 ± 0.02", d10: "4.64 ± 0.08", d18: "4.59 ± 0.22", d34: "4.50 ± 0.13"}
  - name: ResNet XD
    method: "xd-{}"
    published: {d4: "5.59 ± 0.09", d6: "4.59 ± 0.17", d10: "4.25 ± 0.16", d18: "4.22 ± 0.03", d34: "4.00 ± 0.07"}
