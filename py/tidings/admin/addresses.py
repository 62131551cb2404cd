"""Turn an address as someone typed it into the form that the database stores and checks."""

import phonenumbers
from email_validator import EmailNotValidError, validate_email

from tidings.errors import UserError


def normalised(channel: str, typed: str, region: str | None = None) -> str:
    """`region` is the country of phone numbers that lack a country code."""
    if len(typed) > 2000:
        raise UserError(f"the {channel} address is longer than 2,000 characters")
    if channel == "email":
        return _email(typed.strip().removeprefix("mailto:"))
    if channel in ("sms", "voice"):
        return _phone(channel, typed, region and checked_region(region))
    return typed


def checked_region(region: str) -> str:
    if region.upper() not in phonenumbers.SUPPORTED_REGIONS:
        raise UserError(f"{region[:20]!r} is not a region: use a country's code, such as GB or US")
    return region.upper()


def _email(typed: str) -> str:
    try:
        return validate_email(
            typed, check_deliverability=False, allow_display_name=True, test_environment=True
        ).normalized
    except EmailNotValidError as error:
        raise UserError(f"the email address is not valid: {error}") from None


def _phone(channel: str, typed: str, region: str | None) -> str:
    problem = f"the {channel} number is not valid"
    # The library would read letters as on a keypad, and drop an extension or a second number.
    if any(character.isalpha() or character in "#,;~" for character in typed.removeprefix("tel:")):
        raise UserError(f"{problem}: expected one number, without letters or an extension")
    try:
        number = phonenumbers.parse(typed, region)
    except phonenumbers.NumberParseException:
        advice = "" if region else ", or give a region"
        raise UserError(f"{problem}: start it with + and a country code{advice}") from None
    # Whether the range is in use is not asked, since new ranges open before libraries know them.
    length = phonenumbers.is_possible_number_with_reason(number)
    if length != phonenumbers.ValidationResult.IS_POSSIBLE:
        raise UserError(f"{problem}: it has too few or too many digits for +{number.country_code}")
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
