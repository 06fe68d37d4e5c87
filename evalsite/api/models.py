import hashlib
import secrets
from datetime import timedelta

from django.db import models
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from evalsite.accounts.models import User

SECRET_PREFIX = "evs_"  # lets secret scanners and people identify a token


def _hash_secret(secret: str) -> str:
    """256 random bits cannot be guessed, so they need no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


class TokenQuerySet(models.QuerySet["Token"]):
    def filter_valid(self) -> TokenQuerySet:
        return self.filter(user__is_active=True).exclude(
            user__credentials_revoked_at__gt=F("created_at")
        )


class Token(models.Model):
    """Authenticates a script as a user. Only a hash is stored; deleting it revokes it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(_("what it is for"), max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True)

    objects = TokenQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def issue(cls, user: User, name: str) -> str:
        """Returns the secret, which is not stored."""
        secret = SECRET_PREFIX + secrets.token_urlsafe(32)
        cls.objects.create(user=user, name=name, digest=_hash_secret(secret))
        return secret

    @classmethod
    def authenticate(cls, secret: str) -> User | None:
        tokens = cls.objects.filter_valid().select_related("user")
        token = tokens.filter(digest=_hash_secret(secret)).first()
        if not token:
            return None
        # Polling should not take the database's write lock each time.
        if not token.used_at or timezone.now() - token.used_at > timedelta(minutes=1):
            cls.objects.filter(pk=token.pk).update(used_at=timezone.now())
        return token.user
