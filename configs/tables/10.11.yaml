title: Relative test error on Burgers' equation
columns:
  s256: {label: "s = 256", task: burgers-256, metric: relative_l2}
  s512: {label: "s = 512", task: burgers-512, metric: relative_l2}
  s1024: {label: "s = 1024", task: burgers-1024, metric: relative_l2}
  s2048: {label: "s = 2048", task: burgers-2048, metric: relative_l2}
  s4096: {label: "s = 4096", task: burgers-4096, metric: relative_l2}
  s8192: {label: "s = 8192", task: burgers-8192, metric: relative_l2}
rows:
  - name: NN
    published: {s256: "0.4714", s512: "0.4561", s1024: "0.4803", s2048: "0.4645", s4096: "0.4779", s8192: "0.4452"}
  - name: GCN
    published: {s256: "0.3999", s512: "0.4138", s1024: "0.4176", s2048: "0.4157", s4096: "0.4191", s8192: "0.4198"}
  - name: FCN
    published: {s256: "0.0958", s512: "0.1407", s1024: "0.1877", s2048: "0.2313", s4096: "0.2855", s8192: "0.3238"}
  - name: PCANN
    published: {s256: "0.0398", s512: "0.0395", s1024: "0.0391", s2048: "0.0383", s4096: "0.0392", s8192: "0.0393"}
  - name: GNO
    published: {s256: "0.0555", s512: "0.0594", s1024: "0.0651", s2048: "0.0663", s4096: "0.0666", s8192: "0.0699"}
  - name: LNO
    published: {s256: "0.0212", s512: "0.0221", s1024: "0.0217", s2048: "0.0219", s4096: "0.0200", s8192: "0.0189"}
  - name: MGNO
    published: {s256: "0.0243", s512: "0.0355", s1024: "0.0374", s2048: "0.0360", s4096: "0.0364", s8192: "0.0364"}
  - name: FNO of Li et al.
    published: {s256: "0.0149", s512: "0.0158", s1024: "0.0160", s2048: "0.0146", s4096: "0.0142", s8192: "0.0139"}
  - name: CNN
    method: cnn
    published: {s256: "0.0518", s512: "0.1220", s1024: "0.1830", s2048: "0.2280", s4096: "0.2730", s8192: "0.2970"}
  - name: FNO
    method: fno
    published: {s256: "0.0181", s512: "0.0191", s1024: "0.0188", s2048: "0.0184", s4096: "0.0183", s8192: "0.0183"}
  - name: CNN XD
    method: xd
    published: {s256: "0.0141", s512: "0.0079", s1024: "0.0154", s2048: "0.0099", s4096: "0.0145", s8192: "0.0123"}
  - name: FNO XD
    method: fno-xd
    published: {s256: "0.0153", s512: "0.0154", s1024: "0.0154", s2048: "0.0167", s4096: "0.0160", s8192: "0.0155"}
  - name: DASH
    method: dash
