title: Music modelling, in nats for each frame
note: >
  nasx's XD layers are causal by construction and see a whole sequence in one pass; the thesis's see a window of 40
  steps for each target.
columns:
  jsb: {label: "JSB Chorales", task: jsb-chorales, metric: nll}
  nottingham: {label: "Nottingham", task: nottingham, metric: nll}
rows:
  - name: Best recurrent
    published: {jsb: "8.43", nottingham: "3.29"}
  - name: TCN of Bai et al.
    published: {jsb: "8.10", nottingham: "3.07"}
  - name: Transformer
    published: {nottingham: "3.34"}
  - name: R-Transformer
    published: {nottingham: "2.37"}
  - name: Undilated TCN
    method: undilated-tcn
    published: {jsb: "8.16 ± 0.04", nottingham: "3.23 ± 0.02"}
  - name: TCN
    method: tcn
    published: {jsb: "8.17 ± 0.01", nottingham: "2.97 ± 0.01"}
  - name: Undilated TCN XD
    method: undilated-tcn-xd
    published: {jsb: "8.07 ± 0.01", nottingham: "2.84 ± 0.02"}
