"""The other end of loaders.py. It needs only Paddle and numpy, so any release can run it."""

import os
import sys
from pathlib import Path

import numpy as np


def run(loader, prefix, feeds):
    import paddle

    if loader == "jit":
        paddle.disable_static()
        outputs = paddle.jit.load(prefix)(*map(paddle.to_tensor, feeds.values()))
        return [x.numpy() for x in (outputs if isinstance(outputs, list | tuple) else [outputs])]
    paddle.enable_static()
    if loader == "executor":
        with paddle.static.scope_guard(paddle.static.Scope()):
            executor = paddle.static.Executor(paddle.CPUPlace())
            program, _, fetches = paddle.static.load_inference_model(prefix, executor)
            return [np.array(output) for output in executor.run(program, feeds, fetches)]
    weights = f"{prefix}.pdiparams"
    config = paddle.inference.Config(f"{prefix}.json", weights if Path(weights).exists() else "")
    config.disable_gpu()
    config.disable_glog_info()
    if loader == "predictor":
        config.disable_mkldnn()
    predictor = paddle.inference.create_predictor(config)
    for name, array in feeds.items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    return [predictor.get_output_handle(n).copy_to_cpu() for n in predictor.get_output_names()]


def serve():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Paddle prints
    for line in sys.stdin:
        loader, folder, scratch = line.rstrip("\n").split("\t")
        try:
            outputs = run(loader, f"{folder}/inference", dict(np.load(f"{scratch}/feeds.npz")))
            np.savez(f"{scratch}/outputs.npz", *outputs, allow_pickle=False)
            answer = "ok"
        except Exception as error:
            answer = f"{type(error).__name__}: {' '.join(str(error).split())[-400:]}"
        print(answer, file=answers, flush=True)


if __name__ == "__main__":
    serve()
