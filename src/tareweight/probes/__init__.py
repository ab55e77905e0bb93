"""The audit's probes: experiments on a judge whose fair outcome is known in advance."""
