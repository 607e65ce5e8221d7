title: Errors on NAS-Bench-360, with the costs of Table 10.6
profile: true
note: >
  Where a task has several columns, the first is the metric by its name, and each published figure stands under what
  its code computes. DASH's released code gives only the false negative rate on Cosmic, so which column its figures
  there belong in is not known. Published hours are a V100's.
columns:
  cifar100: {label: "CIFAR-100, %", task: cifar100, metric: accuracy, shown: percent error}
  spherical: {label: "Spherical, %", task: spherical, metric: accuracy, shown: percent error}
  darcy: {label: "Darcy Flow, relative L2", task: darcy-flow, metric: relative_l2}
  psicov_even: {label: "PSICOV, MAE8", task: psicov, metric: mae8}
  psicov: {label: "PSICOV, MAE8 weighted 1:3", task: psicov, metric: mae8_published}
  cosmic_ranking: {label: "Cosmic, 1 - AUROC", task: cosmic, metric: auroc, shown: one minus}
  cosmic: {label: "Cosmic, 1 - AUROC thresholded", task: cosmic, metric: auroc_thresholded, shown: one minus}
  cosmic_fnr: {label: "Cosmic, FNR by batch", task: cosmic, metric: false_negative_rate_by_batch}
  ninapro: {label: "NinaPro, %", task: ninapro, metric: accuracy, shown: percent error}
  fsd50k: {label: "FSD50K, 1 - mAP", task: fsd50k, metric: average_precision_by_group, shown: one minus}
  ecg: {label: "ECG, 1 - F1 by recording", task: ecg, metric: macro_f1_by_group, shown: one minus}
  ecg_batch: {label: "ECG, 1 - F1 by batch of windows", task: ecg, metric: ecg_f1_by_batch, shown: one minus}
  satellite: {label: "Satellite, %", task: satellite, metric: accuracy, shown: percent error}
  deepsea: {label: "DeepSEA, 1 - AUROC", task: deepsea, metric: auroc, shown: one minus}
  deepsea_batch: {label: "DeepSEA, 1 - AUROC by batch", task: deepsea, metric: auroc_by_batch, shown: one minus}
rows:
  - name: Expert
    published: {cifar100: "19.39 ± 0.20", spherical: "67.41 ± 0.76", darcy: "0.008 ± 0.001", psicov: "3.35 ± 0.14", cosmic: "0.13 ± 0.01", ninapro: "8.73 ± 0.9", fsd50k: "0.62 ± 0.004", ecg: "0.28 ± 0.00", satellite: "19.8 ± 0.00", deepsea: "0.30 ± 0.24"}
  - name: WRN
    method: wrn
    published: {cifar100: "23.35 ± 0.05", spherical: "85.77 ± 0.71", darcy: "0.073 ± 0.001", psicov: "3.84 ± 0.053", cosmic: "0.24 ± 0.015", ninapro: "6.78 ± 0.26", fsd50k: "0.92 ± 0.001", ecg: "0.43 ± 0.01", satellite: "15.49 ± 0.03", deepsea: "0.40 ± 0.001"}
    published_hours: {cifar100: 2, spherical: 2, darcy-flow: 0.5, cosmic: 4, ninapro: 0.2, fsd50k: 4, ecg: 5, satellite: 4.5, deepsea: 1.5}
  - name: TCN
    method: tcn
    published: {ecg: "0.57 ± 0.005", satellite: "16.21 ± 0.05", deepsea: "0.44 ± 0.001"}
  - name: WRN-ASHA
    published: {cifar100: "23.39 ± 0.01", spherical: "75.46 ± 0.40", darcy: "0.066 ± 0.00", psicov: "3.84 ± 0.05", cosmic: "0.25 ± 0.021", ninapro: "7.34 ± 0.76", fsd50k: "0.91 ± 0.03", ecg: "0.43 ± 0.01", satellite: "15.84 ± 0.52", deepsea: "0.41 ± 0.002"}
  - name: DARTS-GAEA
    method: gaea
    published: {cifar100: "24.02 ± 1.92", spherical: "48.23 ± 2.87", darcy: "0.026 ± 0.001", psicov: "2.94 ± 0.13", cosmic: "0.22 ± 0.035", ninapro: "17.67 ± 1.39", fsd50k: "0.94 ± 0.02", ecg: "0.34 ± 0.01", satellite: "12.51 ± 0.24", deepsea: "0.36 ± 0.02"}
    published_hours: {cifar100: 9.5, spherical: 16.5, darcy-flow: 6.5, cosmic: 21.5, ninapro: 0.5, fsd50k: 37, ecg: 140, satellite: 28, deepsea: 39.5}
  - name: DenseNAS
    published: {cifar100: "25.98 ± 0.38", spherical: "72.99 ± 0.95", darcy: "0.10 ± 0.01", psicov: "3.84 ± 0.15", cosmic: "0.38 ± 0.038", ninapro: "10.17 ± 1.31", fsd50k: "0.64 ± 0.002", ecg: "0.40 ± 0.01", satellite: "13.81 ± 0.69", deepsea: "0.40 ± 0.001"}
    published_hours: {cifar100: 2.5, spherical: 2.5, darcy-flow: 0.5, cosmic: 2.5, ninapro: 0.2, fsd50k: 4.5, ecg: 6.5, satellite: 3, deepsea: 2}
  - name: AutoDL
    published: {darcy: "0.049 ± 0.005", psicov: "6.73 ± 0.73", cosmic: "0.49 ± 0.004"}
  - name: AMBER
    published: {ecg: "0.67 ± 0.015", satellite: "12.97 ± 0.07", deepsea: "0.68 ± 0.01"}
  - name: Perceiver IO
    published: {cifar100: "70.04 ± 0.44", spherical: "82.57 ± 0.19", darcy: "0.24 ± 0.01", psicov: "8.06 ± 0.06", cosmic: "0.48 ± 0.01", ninapro: "22.22 ± 1.80", fsd50k: "0.72 ± 0.002", ecg: "0.66 ± 0.01", satellite: "15.93 ± 0.08", deepsea: "0.38 ± 0.004"}
  - name: BABY DASH
    method: baby-dash
    published: {cifar100: "25.56 ± 1.37", spherical: "63.45 ± 0.88", darcy: "0.016 ± 0.002", psicov: "3.94 ± 0.54", cosmic: "0.16 ± 0.007", ninapro: "8.28 ± 0.62", fsd50k: "0.62 ± 0.01", ecg_batch: "0.37 ± 0.001", satellite: "13.29 ± 0.108", deepsea_batch: "0.37 ± 0.017"}
  - name: DASH
    method: dash
    published: {cifar100: "24.37 ± 0.81", spherical: "71.28 ± 0.68", darcy: "0.0079 ± 0.002", psicov: "3.30 ± 0.16", cosmic: "0.19 ± 0.02", ninapro: "6.60 ± 0.33", fsd50k: "0.60 ± 0.008", ecg_batch: "0.32 ± 0.007", satellite: "12.28 ± 0.5", deepsea_batch: "0.28 ± 0.013"}
    published_hours: {cifar100: 2.5, spherical: 5, darcy-flow: 5.3, cosmic: 6.8, ninapro: 0.3, fsd50k: 29, ecg: 1.3, satellite: 6.5, deepsea: 10, psicov: 15}
  - name: DASH-TCN
    method: dash-tcn
    published: {ecg_batch: "0.29 ± 0.004", satellite: "12.39 ± 0.043", deepsea_batch: "0.24 ± 0.012"}
