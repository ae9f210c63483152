"""Training an agent: `train`, which is `krig train`. docs/training.md is its manual.

From the settings to a finished run:

    config.py          `TrainConfig`, whose fields `options.py` declares
    launch.py          `train`: begins or resumes a run, trains it and scores it
    training.py        `Training`: the agent, its curve and its earlier versions, in memory
    league.py          the games that it learns from, on the core of the public envs
    model.py           the Stable-Baselines3 model that holds its weights
    torch_setup.py     PyTorch's seed, threads and precision meanwhile

The two ways to learn:

    ppo.py             Stable-Baselines3's PPO
    lookahead.py       from the value of every slot. `lookahead_step.py` tries the slots,
                       `actor_critic.py` has the networks, and `muon.py` their optimizer

A run's folder, whose formats are in `krig_env.formats`:

    run_writer.py      writes its checkpoints
    log.py             writes its log
    resume.py          rebuilds a `Training` from it

`replies.py` trains the opponent with which `evaluate` tries to exploit a policy.
"""
