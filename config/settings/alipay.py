"""How to reach Alipay and prove who we are."""
