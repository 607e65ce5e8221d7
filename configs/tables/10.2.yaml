title: Relative test error on Navier-Stokes
columns:
  thick: {label: "Viscosity 1e-4, T = 30", task: navier-stokes-1e-4, metric: relative_l2, variant: "1e-4"}
  thin: {label: "Viscosity 1e-5, T = 20", task: navier-stokes-1e-5, metric: relative_l2, variant: "1e-5"}
rows:
  - name: CNN-3d
    method: "cnn-{}"
    published: {thick: "0.325", thin: "0.278"}
  - name: FNO-3d
    method: "fno-{}"
    published: {thick: "0.182", thin: "0.177"}
  - name: CNN-3d XD
    method: "xd-{}"
    published: {thick: "0.172", thin: "0.168"}
