title: Sequence modelling
note: >
  In the next-step tasks, nasx's XD layers are causal by construction and see a whole sequence in one pass; the thesis's
  see a window of 40 steps for each target.
columns:
  mnist: {label: "Permuted MNIST, error, %", task: permuted-mnist, metric: accuracy, shown: percent error}
  jsb: {label: "JSB Chorales, nats", task: jsb-chorales, metric: nll}
  nottingham: {label: "Nottingham, nats", task: nottingham, metric: nll}
  words: {label: "Penn Treebank, perplexity", task: penn-treebank, metric: perplexity}
rows:
  - name: LSTM
    published: {mnist: "14.3", jsb: "8.45", nottingham: "3.29", words: "78.93"}
  - name: GRU
    published: {mnist: "12.7", jsb: "8.43", nottingham: "3.46", words: "92.48"}
  - name: RNN
    published: {mnist: "74.7", jsb: "8.91", nottingham: "4.05", words: "114.50"}
  - name: TCN of Bai et al.
    published: {mnist: "2.8", jsb: "8.10", nottingham: "3.07", words: "88.68"}
  - name: TrellisNet
    published: {mnist: "1.87", words: "54.19"}
  - name: R-Transformer
    published: {nottingham: "2.37", words: "84.38"}
  - name: HiPPO-LegS
    published: {mnist: "1.7"}
  - name: TCN
    method: tcn
    published: {mnist: "2.89 ± 0.04", jsb: "8.17 ± 0.01", nottingham: "2.97 ± 0.01", words: "88.49 ± 0.31"}
  - name: TCN XD
    method: tcn-xd
    published: {mnist: "1.75 ± 0.11", jsb: "8.07 ± 0.02", nottingham: "2.81 ± 0.05", words: "84.11 ± 0.25"}
  - name: Undilated TCN
    method: undilated-tcn
    published: {mnist: "11.3 ± 2.1", jsb: "8.16 ± 0.04", nottingham: "3.21 ± 0.02", words: "94.30 ± 0.33"}
  - name: Undilated TCN XD
    method: undilated-tcn-xd
    published: {mnist: "1.77 ± 0.10", jsb: "8.07 ± 0.01", nottingham: "2.84 ± 0.02", words: "85.04 ± 0.49"}
