from django.db import models


class Key(models.Model):
    digest = models.CharField(max_length=64, unique=True)

    def __str__(self):
        return self.digest


class Balance(models.Model):
    customer = models.CharField(max_length=255, unique=True)
    quota = models.BigIntegerField()
    used = models.BigIntegerField()
    held = models.BigIntegerField()

    def __str__(self):
        return self.customer


class Hold(models.Model):
    key = models.CharField(max_length=255, unique=True)
    balance = models.ForeignKey(Balance, models.PROTECT)
    resource = models.CharField(max_length=255)
    quantity = models.BigIntegerField()
    expires_at = models.DateTimeField()

    def __str__(self):
        return self.key
